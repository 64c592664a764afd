site_name: ngram_fast
site_description: Fast n-gram language models for Python
site_dir: build/site
# The pages then open from a folder, without a server.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  # The default fonts come from another host.
  font: false
  features: [navigation.sections, navigation.footer, search.highlight]

hooks:
  - docs/site/repository_pages.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., src]
          options:
            docstring_style: numpy

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Guides:
      - training.md
      - scoring.md
      - modelling.md
      - interchange.md
      - large-corpora.md
      - decoding.md
      - labels.md
      - migrating.md
  - Reference:
      - api.md
      - command.md
      - guarantees.md
      - benchmarks.md
      - changelog.md
  - Internals:
      - architecture.md
      - format.md
      - glossary.md
      - extending.md
