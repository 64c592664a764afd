"""Arguments that several verbs share."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, BadParameter, Option

from _ngram_core.base.errors import ResourceError, UnsupportedError
from ngram_fast.text.normalization import STEPS

Number = TypeVar("Number")


def _a_file(path: Path) -> Path:
    if str(path) == "-":
        raise BadParameter("the output is written atomically, so it must be a file")
    return path


ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file or an ARPA file.")]
ModelPaths = Annotated[list[Path], Argument(metavar="MODELS...", help="Model files or ARPA files.")]
Files = Annotated[
    list[str] | None,
    Argument(help="Text, one sentence a line, compressed or not. Default, or -: standard input."),
]
Output = Annotated[
    Path,
    Option(
        "--output", "-o", callback=_a_file, help="The model file to write; ARPA if *.arpa or *.lm."
    ),
]
Encoding = Annotated[str, Option(help="The text's encoding.")]
Threads = Annotated[int | None, Option(help="Default: every core.")]
Memory = Annotated[str | None, Option(help="As in 2G or 50%. Default: 80% of what is free.")]
TempDir = Annotated[
    Path | None, Option(help="For what memory cannot hold. Default: by the output.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]

Order = Annotated[int | None, Option(help="The length of the longest n-gram.")]
Storage = Annotated[str | None, Option(help="both, trie (smallest) or index (quickest to build).")]
Quantize = Annotated[int | None, Option(help="Round probabilities and back-offs to 4 to 16 bits.")]
Cutoffs = Annotated[
    str | None, Option(help="Drop n-grams seen at most this often, by order, as in 0,0,1.")
]

Unit = Annotated[str, Option(help="word, char, or integer for a tokeniser's ids.")]
Normalize = Annotated[str | None, Option(help=f"Any of {','.join(STEPS)}.")]
WordList = Annotated[Path | None, Option(help="The words to know, one a line.")]
MinCount = Annotated[int, Option(help="Rarer words count as <unk>.")]
MaxVocabulary = Annotated[int | None, Option(help="Know only this many words.")]


def source_of(files: list[str] | None, client: Any = None) -> list[Any]:
    """For a cluster the names stay strings, as they may be URLs."""
    named = Path if client is None else str
    return [sys.stdin.buffer if name == "-" else named(name) for name in files or ["-"]]


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """Yield a Dask client, or None without an address."""
    if address is None:
        yield None
        return
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UnsupportedError("--scheduler needs Dask: install ngram-fast[dask]") from None
    try:
        client = Client(address)
    except ValueError as error:
        raise BadParameter(
            f"--scheduler takes an address such as tcp://host:8786: {error}"
        ) from None
    try:
        with client:
            yield client
    except (KilledWorker, CancelledError) as error:
        raise ResourceError(f"the cluster gave up, perhaps for lack of memory: {error}") from None


def listed(name: str, text: str | None, convert: Callable[[str], Number]) -> list[Number] | None:
    try:
        return None if text is None else [convert(item) for item in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"--{name} takes numbers joined by commas, not {text!r}") from None


def as_typed(argument: str) -> str:
    """Arguments are UTF-8, like all other text, also where the locale says ASCII."""
    is_ascii = sys.getfilesystemencoding() == "ascii"
    return os.fsencode(argument).decode(errors="surrogateescape") if is_ascii else argument
