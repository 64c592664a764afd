site_name: ngram_fast
site_description: Fast n-gram language models for Python
site_dir: build/site
# The pages then also open from a folder, though the search needs a server.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  # The default fonts come from another host.
  font: false
  features: [navigation.sections, navigation.footer, search.highlight]

extra_css:
  - site/style.css

hooks:
  - docs/site/repository_pages.py
  - docs/site/command_help.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Compiled modules are read from their stubs, which have the types.
            allow_inspection: false
            extensions: [docs/site/docstrings.py]
            preload_modules: [_ngram_core]
            inherited_members: true
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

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
  - Tutorial: tutorial.md
  - Making models:
      - training.md
      - text.md
      - smoothing.md
      - modelling.md
      - large-corpora.md
  - Using models:
      - scoring.md
      - decoding.md
      - labels.md
      - rescoring.md
      - filtering.md
  - With other tools:
      - interchange.md
      - migrating.md
      - kenlm-binaries.md
      - pyctcdecode.md
      - Other decoders: other-decoders.md
      - c-api.md
  - Reference:
      - api.md
      - Calls and classes:
          - reference/making.md
          - reference/model.md
          - reference/results.md
          - reference/tools.md
          - reference/decode.md
          - reference/kenlm.md
          - reference/pyctcdecode.md
          - reference/flashlight.md
          - reference/errors.md
      - command.md
      - guarantees.md
      - benchmarks.md
      - changelog.md
  - Internals:
      - architecture.md
      - format.md
      - glossary.md
      - extending.md
