"""Arguments that several verbs share."""

import sys
from pathlib import Path
from typing import IO, Annotated, Any

from typer import Argument, Option

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Files = Annotated[
    list[Path] | None,
    Argument(help="Text, one sentence a line, compressed or not. Default, or -: standard input."),
]
Encoding = Annotated[str, Option(help="The text's encoding.")]
Threads = Annotated[int | None, Option(help="Default: every core.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]


def source_of(files: list[Path] | None) -> list[Path | IO[Any]]:
    paths = files or [Path("-")]
    return [sys.stdin.buffer if str(path) == "-" else path for path in paths]
