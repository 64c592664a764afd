"""Arguments that several verbs share. Their names are those of the library's calls."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

from _ngram_core.runtime.errors import ResourceError, UnsupportedError
from _ngram_core.text.normalization import STEPS

Decorator = Callable[[Any], Any]
option = partial(click.option, show_default=True)


def together(*decorators: Decorator) -> Decorator:
    return lambda verb: reduce(lambda done, decorate: decorate(done), reversed(decorators), verb)


def list_of(convert: Callable[[str], Any]) -> dict[str, Any]:
    """The settings of an option that takes values joined by commas."""

    def split(_: click.Context, __: click.Parameter, text: str | None) -> list[Any] | None:
        try:
            return None if text is None else list(map(convert, text.replace(",", " ").split()))
        except ValueError:
            raise click.BadParameter(f"it takes numbers joined by commas, not {text!r}") from None

    return {"callback": split, "metavar": "LIST"}


def as_typed(argument: str) -> str:
    """Arguments are UTF-8, like all other text, also where the locale says ASCII."""
    is_ascii = sys.getfilesystemencoding() == "ascii"
    return os.fsencode(argument).decode(errors="surrogateescape") if is_ascii else argument


def _text_field(context: click.Context, _: click.Parameter, name: str) -> str | None:
    return None if context.meta.get("plain") else name


def _note_plain(context: click.Context, _: click.Parameter, plain: bool) -> None:
    context.meta["plain"] = plain


def _parsed_json(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except ValueError:
        raise click.BadParameter("""it takes a JSON object, as in '{"anon": true}'""") from None


def _a_file(_: click.Context, __: click.Parameter, path: Path) -> Path:
    if str(path) == "-":
        raise click.BadParameter("the output is written atomically, so it must be a file")
    return path


PATH: dict[str, Any] = {"type": Path, "metavar": "PATH"}
TEXT: dict[str, Any] = {"type": as_typed, "metavar": "TEXT"}
FILES_HELP = (
    "FILES hold a sentence a line, or are tables: JSON Lines, JSON, CSV, TSV or Parquet. "
    "They may be compressed. With none, or -, it reads its input."
)

model = click.argument("model", type=Path)
models = click.argument("models", type=Path, nargs=-1, required=True)
files = click.argument("files", nargs=-1)
encoding = option("--encoding", default="utf-8", help="The text's encoding.")
# Both set the calls' `text_field`.
text_field = together(
    option(
        "--text-field",
        **TEXT,
        default="text",
        callback=_text_field,
        help="The column that holds a table's text.",
    ),
    option(
        "--plain",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_note_plain,
        help="Read every file as plain text, even if it looks like a table.",
    ),
)
reading = together(encoding, text_field)
threads = option("--threads", type=int, help="Default: every core.")
scheduler = together(
    option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
    option(
        "--storage-options",
        metavar="JSON",
        callback=_parsed_json,
        help="For fsspec, which opens the cluster's files.",
    ),
)
as_json = option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
resources = together(
    threads,
    option("--memory", metavar="SIZE", help="As in 2G or 50%. Default: 80% of what is free."),
    option("--temp-dir", **PATH, help="For what memory cannot hold. Default: by the output."),
    as_json,
)
output = option(
    "--output",
    "-o",
    **PATH,
    required=True,
    callback=_a_file,
    help="The model file to write; ARPA if *.arpa or *.lm.",
)
storage = option("--storage", help="both, trie (smallest) or index (quickest to build).")
quantize = option("--quantize", type=int, help="Round probabilities and back-offs to 4 to 16 bits.")
tokenizing = together(
    option("--unit", default="word", help="word, char, or integer for a tokeniser's ids."),
    option("--normalize", metavar="LIST", help=f"Any of {','.join(STEPS)}."),
    encoding,
)


def source_of(names: Sequence[str], client: Any = None) -> list[Any]:
    """For a cluster the names stay strings, as they may be URLs."""
    named = Path if client is None else str
    if sys.stdin is None and "-" in (names or ["-"]):
        raise click.UsageError("standard input is closed; name the files to read")
    return [sys.stdin.buffer if name == "-" else named(name) for name in names or ["-"]]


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
        raise click.UsageError(f"--scheduler is an address like tcp://host:8786: {error}") from None
    try:
        with client:
            yield client
    except (KilledWorker, CancelledError) as error:
        raise ResourceError(f"the cluster lost the job; its logs say why: {error}") from None
