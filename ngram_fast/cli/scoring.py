"""The verbs that score a text."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from click import FloatRange, UsageError, command
from numpy.typing import NDArray

import ngram_fast as ng
from _ngram_core.query.bulk_scoring import LineScoring
from _ngram_core.query.documents import Documents, DocumentScoring
from _ngram_core.text.sources import Reader
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import complain, print_lines, print_record, progress_bars, to_json
from ngram_fast.cli.timing import time_model

SCORE_FIELDS = ["logprob", "tokens", "unknown"]
SCORE_RECORD = '{"logprob": %r, "tokens": %d, "unknown": %d}\n'


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files)
@option("--bos/--no-bos", default=True, help="Put <s> before each line.")
@option("--eos/--no-eos", default=True, help="Score </s> after each line.")
@option("--jsonl/--no-jsonl", default=None, help="Take every file as JSON Lines, or as plain text.")
@option("--perplexity-field", **a.TEXT, default="perplexity", help="The field to add.")
@option("--unknown-field", **a.TEXT, default="unknown_words", help="For its unknown words.")
@option("--min-perplexity", "least", type=float, help="Drop documents below this.")
@option("--max-perplexity", "most", type=float, help="Drop documents above this.")
@a.together(a.reading, a.threads, a.scheduler, a.as_json)
def score(
    model: Path,
    files: list[str],
    bos: bool,
    eos: bool,
    jsonl: bool | None,
    encoding: str,
    text_field: str | None,
    threads: int | None,
    scheduler: str | None,
    storage_options: dict[str, Any] | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Print each line's log10 probability, or each row of a table as JSON with its perplexity."""
    documents = DocumentScoring(**options)
    fields = text_field or "", documents.perplexity_field, documents.unknown_field
    if len(set(map(str.lower, fields))) < len(fields):
        raise UsageError("the text, its perplexity and its unknown words need different fields")
    reader = Reader(
        encoding,
        text_field=None if jsonl is False else text_field,
        format="jsonl" if jsonl else None,
        whole_rows=True,
        storage_options=storage_options,
    )
    scoring = LineScoring(reader, bos, eos, score_rows=documents.score)
    # Whoever writes to a pipe may wait for each line's score, so reading ahead could deadlock.
    if threads is None and not all(map(os.path.isfile, files or ["-"])):
        threads = 1
    loaded, printed, read = ng.load(model), 0, 0
    with a.connected(scheduler) as client, progress_bars(not sys.stdout.isatty()) as progress:
        blocks = loaded._score_lines(scoring, a.source_of(files, client), threads, client)
        for block in _of_one_kind(blocks, documents != DocumentScoring(), not (bos and eos)):
            if isinstance(block, Documents):
                print_lines(block.kept)
                printed, read = printed + len(block.kept), read + block.read
            else:
                print(_formatted(block, as_json), end="", flush=True)
                printed += len(block)
            if progress:
                progress("printing lines", printed, None)
    if documents.filters:
        complain("note", f"kept {printed:,} of {read:,} documents")


def _of_one_kind(blocks: Iterator[Any], needs_table: bool, needs_lines: bool) -> Iterator[Any]:
    """What standard input holds is known only once it is read."""
    kinds = set()
    for block in blocks:
        kinds.add(is_table := isinstance(block, Documents))
        if needs_table and not is_table:
            raise UsageError(
                "fields and perplexity limits are for tables such as JSON Lines (--jsonl), "
                "and this is plain text"
            )
        if needs_lines and is_table:
            raise UsageError("--no-bos and --no-eos are for plain text, and this is a table")
        if len(kinds) > 1:
            raise UsageError("some files are tables and some are plain text; score them apart")
        yield block


def _formatted(scores: NDArray[Any], as_json: bool) -> str:
    # One format for the whole block is several times quicker than one for each line.
    if as_json:
        values = tuple(chain.from_iterable(scores[SCORE_FIELDS].tolist()))
        return (SCORE_RECORD * len(scores) % values).replace("-inf", "null")
    return "%.6f\n" * len(scores) % tuple(scores["logprob"].tolist())


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files, a.reading, a.threads, a.scheduler, a.as_json)
def perplexity(
    model: Path, files: list[str], scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Print a text's perplexity, with and without unknown words."""
    with a.connected(scheduler) as client, progress_bars() as progress:
        source = a.source_of(files, client)
        evaluation = ng.load(model).evaluate(source, progress=progress, client=client, **options)
    print_record(asdict(evaluation), as_json)


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files)
@option("--seconds", type=FloatRange(0, 3600), default=0.5, help="How long to time each call.")
@a.together(a.reading, a.as_json)
def bench(model: Path, files: list[str], seconds: float, as_json: bool, **reading: Any) -> None:
    """Time a model's calls on up to 8 MiB of a text, in nanoseconds."""
    times = time_model(model, a.source_of(files), Reader(**reading), seconds)
    rows = (f"{call.replace('_', ' '):36}{ns:14,.0f} ns" for call, ns in times.items())
    print_lines([to_json(times)] if as_json else rows)
