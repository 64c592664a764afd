"""Reads the examples of a page of the manual as one doctest, which runs from top to bottom.

A fenced block's language says what happens to it:

    pycon     Statements after `>>>` are run, and must print what follows them.
    console   Commands after `$` are run in bash. They must succeed, and print what follows them
              on standard output and standard error together.
    python    The script is run. It must print the `text` block that comes next, or else nothing.
    others    Not run. Use `py` or `sh` for what needs a network, a cluster or a recogniser.

In an output, `...` stands for anything, and any run of white space matches any other. After a
comment such as `<!-- needs: pandas lmplz -->`, the rest of the page runs only where those
modules or programs are installed.
"""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^```(?P<language>\w*)(?P<options>.*)\n(?P<body>(?s:.*?))^```", re.MULTILINE)
TITLE = re.compile(r'title="(.*?)"')
NEEDS = re.compile(r"<!-- needs: (.*?) -->")
# A command goes on to the next line after a backslash or a pipe.
COMMAND = re.compile(
    r"^\$ (?P<command>(?:.*[\\|]\n)*.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE
)
PYTHON = shlex.quote(sys.executable)
PROGRAMS = f'python() {{ {PYTHON} "$@"; }}; ngram-fast() {{ python -m ngram_fast "$@"; }}'


def shell(command):
    result = subprocess.run(
        ["bash", "-c", f"{PROGRAMS}\n{command}"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
        check=False,
    )
    print(result.stdout, end="")
    # A page shows a failure by showing its message.
    if result.returncode and "ngram-fast: error:" not in result.stdout:
        print(f"[exit status {result.returncode}]")


def runnable_part(text):
    """The text up to the first need that is not met, and what is missing there."""
    for comment in NEEDS.finditer(text):
        missing = [n for n in comment[1].split() if not (shutil.which(n) or find_spec(n))]
        if missing:
            return text[: comment.start()], missing
    return text, []


def examples_in(text):
    blocks = list(BLOCK.finditer(text))
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        first_line = text.count("\n", 0, block.start("body"))
        for example in examples_of(block, following):
            example.lineno += first_line
            yield example


def examples_of(block, following):
    language, body = block["language"], block["body"]
    if language == "pycon" or (language == "python" and body.startswith(">>>")):
        yield from doctest.DocTestParser().get_examples(body)
    elif language == "console":
        for match in COMMAND.finditer(body):
            line = body.count("\n", 0, match.start())
            yield doctest.Example(f"_shell({match['command']!r})", match["output"], lineno=line)
    elif language == "python":
        output = following["body"] if following and following["language"] == "text" else ""
        yield doctest.Example(f"exec({body!r})", output)


def titled_blocks(text):
    """The code of each block that has a `title="..."`, by that title."""
    titles = ((TITLE.search(block["options"]), block) for block in BLOCK.finditer(text))
    return {title[1]: block["body"] for title, block in titles if title}


def as_doctest(text, page):
    names = {"__name__": "__main__", "_shell": shell}
    return doctest.DocTest(list(examples_in(text)), names, page.name, str(page), 0, text)
