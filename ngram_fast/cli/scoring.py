"""The verbs that score a text."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from click import FloatRange, UsageError, command
from numpy.typing import NDArray

import ngram_fast as ng
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import print_lines, print_record, progress_bars, to_json
from ngram_fast.documents import DocumentScoring
from ngram_fast.streaming import LineScoring, run_anywhere
from ngram_fast.timing import time_model

JSON_LINES = re.compile(r"\.(jsonl|ndjson)(\.\w+)?\Z", re.IGNORECASE)
SCORE_FIELDS = ["logprob", "tokens", "unknown"]
SCORE_RECORD = '{"logprob": %r, "tokens": %d, "unknown": %d}\n'


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files)
@option("--bos/--no-bos", default=True, help="Put <s> before each line.")
@option("--eos/--no-eos", default=True, help="Score </s> after each line.")
@option("--jsonl/--no-jsonl", default=None, help="Read JSON documents. Default: for *.jsonl.")
@option("--text-field", **a.TEXT, default="text", help="The documents' field to score.")
@option("--perplexity-field", **a.TEXT, default="perplexity", help="The field to add.")
@option("--min-perplexity", "least", type=float, help="Drop documents below this.")
@option("--max-perplexity", "most", type=float, help="Drop documents above this.")
@a.together(a.encoding, a.threads, a.scheduler, a.as_json)
def score(
    model: Path,
    files: list[str],
    bos: bool,
    eos: bool,
    jsonl: bool | None,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Print each line's log10 probability, or each JSON document with its perplexity."""
    documents, encoding = DocumentScoring(**options), options["encoding"]
    if jsonl is None:
        jsonl = any(map(JSON_LINES.search, files))
    if not jsonl and documents != DocumentScoring(encoding=encoding):
        raise UsageError("fields and perplexity limits are for --jsonl")
    if jsonl and (not bos or not eos or documents.text_field == documents.perplexity_field):
        raise UsageError("--jsonl takes no --no-bos or --no-eos, and two different fields")
    # Whoever writes to a pipe may wait for each line's score, so reading ahead could deadlock.
    if threads is None and not all(map(os.path.isfile, files or ["-"])):
        threads = 1
    loaded, lines = ng.load(model), 0
    with a.connected(scheduler) as client, progress_bars(not sys.stdout.isatty()) as progress:
        work = documents.run if jsonl else LineScoring(encoding, bos, eos).run
        source = a.source_of(files, client)
        blocks: Iterator[Any] = run_anywhere(work, loaded, source, encoding, threads, client)
        for block in blocks:
            if jsonl:
                print_lines(block)
            else:
                print(_formatted(block, as_json), end="", flush=True)
            if progress:
                progress("printing lines", lines := lines + len(block), None)


def _formatted(scores: NDArray[Any], as_json: bool) -> str:
    # One format for the whole block is several times quicker than one for each line.
    if as_json:
        values = tuple(chain.from_iterable(scores[SCORE_FIELDS].tolist()))
        return (SCORE_RECORD * len(scores) % values).replace("-inf", "null")
    return "%.6f\n" * len(scores) % tuple(scores["logprob"].tolist())


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files, a.encoding, a.threads, a.scheduler, a.as_json)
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
@a.together(a.encoding, a.as_json)
def bench(model: Path, files: list[str], seconds: float, encoding: str, as_json: bool) -> None:
    """Time a model's calls on up to 8 MiB of a text, in nanoseconds."""
    times = time_model(model, a.source_of(files), encoding, seconds)
    rows = (f"{call.replace('_', ' '):36}{ns:14,.0f} ns" for call, ns in times.items())
    print_lines([to_json(times)] if as_json else rows)
