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
    "FILES have one sentence on each line, or are tables: JSON Lines, JSON, CSV, TSV or Parquet. "
    "They may be compressed. With no file, or with -, the text comes from standard input."
)

model = click.argument("model", type=Path)
models = click.argument("models", type=Path, nargs=-1, required=True)
files = click.argument("files", nargs=-1)
encoding = option("--encoding", default="utf-8", help="The encoding of the files that are read.")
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
threads = option("--threads", type=int, help="How many threads to use. Default: one for each core.")
scheduler = together(
    option(
        "--scheduler",
        metavar="ADDRESS",
        help="Work on the Dask cluster at this address, such as tcp://host:8786. FILES may then be "
        "patterns or URLs, and every worker must be able to open them.",
    ),
    option(
        "--storage-options",
        metavar="JSON",
        callback=_parsed_json,
        help="A JSON object that the cluster's workers pass to fsspec when they open FILES.",
    ),
)
as_json = option(
    "--json", "as_json", is_flag=True, help="Print the results as JSON, one object on each line."
)
resources = together(
    threads,
    option(
        "--memory",
        metavar="SIZE",
        help="The most memory to use, such as 2G, or 50% of what is free. It must be at least "
        "256M. Default: 80% of what is free.",
    ),
    option(
        "--temp-dir",
        **PATH,
        help="The folder for what does not fit in memory. Default: the output's folder, or without "
        "one the system's temporary folder.",
    ),
    as_json,
)
output = option(
    "--output",
    "-o",
    **PATH,
    required=True,
    callback=_a_file,
    help="The file to write. A name that ends in .arpa or .lm gets an ARPA file, which is "
    "compressed if .gz, .bz2, .xz or .zst follows.",
)
storage = option(
    "--storage",
    help="How the n-grams are kept: index is the quickest to build, trie is the smallest, and "
    "both scores from an index and keeps the counts in a trie. Default: both for text and for a "
    "static mixture, index for an import, and otherwise the first model's.",
)
quantize = option(
    "--quantize",
    type=int,
    help="Round the probabilities and back-offs to this many bits, from 4 to 16.",
)
tokenizing = together(
    option(
        "--unit",
        default="word",
        help="What the text is split into: word, char, or integer for a tokenizer's ids.",
    ),
    option(
        "--normalize",
        metavar="LIST",
        help="How to rewrite the text and every query. Join any of these by commas: "
        f"{', '.join(STEPS)}.",
    ),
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
