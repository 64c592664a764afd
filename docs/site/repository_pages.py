"""An MkDocs hook that puts the README, the changelog and the examples on the site.

The pages link to those files by their places in the repository, so that the links also work there.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[2]
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")
LANGUAGES = {".py": "python", ".c": "c", ".h": "c", ".pyx": "cython", ".pxd": "cython"}
# From a path in the repository to its page.
PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
SOURCE_FOLDERS = ("examples", "ngram_fast/include")


def listing(path):
    return f"## {path.name}\n\n````{LANGUAGES[path.suffix]}\n{path.read_text('utf-8')}````\n"


def source_pages():
    """Yield the path and the Markdown of each source file, and of each folder of them."""
    for folder in SOURCE_FOLDERS:
        for path in (ROOT / folder, *sorted((ROOT / folder).rglob("*"))):
            members = sorted(path.iterdir()) if path.is_dir() else [path]
            listings = [listing(member) for member in members if member.suffix in LANGUAGES]
            if listings:
                name = path.relative_to(ROOT).as_posix()
                header = f"---\nsearch:\n  exclude: true\n---\n# {name}\n"
                yield name, "\n".join([header, *listings])


def on_files(files, config):
    for name, page in PAGES.items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / name)))
    for name, text in source_pages():
        files.append(
            File.generated(config, f"{name}.md", content=text, inclusion=InclusionLevel.NOT_IN_NAV)
        )


def on_page_markdown(markdown, page, config, files):
    here = page.file.src_uri
    if here.startswith(SOURCE_FOLDERS):
        return markdown
    folder = "." if here in PAGES.values() else posixpath.dirname(f"docs/{here}")

    def on_the_site(link):
        path = posixpath.normpath(posixpath.join(folder, link[0]))
        if path.startswith(SOURCE_FOLDERS):
            target = f"{path}.md"
        elif path in PAGES or path.startswith("docs/"):
            target = PAGES.get(path, path.removeprefix("docs/"))
        else:
            return link[0]
        return posixpath.relpath(target, posixpath.dirname(here) or ".")

    return RELATIVE_LINK.sub(on_the_site, markdown)
