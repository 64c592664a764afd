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
from _ngram_core.query.document_filter import DocumentFilter, Kept, Limits
from _ngram_core.query.documents import DIFFERENCE, DocumentScorer, load_splitter
from _ngram_core.runtime.job import Progress
from _ngram_core.text import ccnet
from _ngram_core.text.sources import Reader
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import complain, print_lines, print_record, progress_bars, to_json
from ngram_fast.cli.timing import time_model
from ngram_fast.dispatch import run_anywhere

# What `--json` prints of a line's scores, where they have it.
JSON_FIELDS = ["logprob", "tokens", "unknown", "perplexity", DIFFERENCE]
# The field that each of a document's figures goes into by default.
TABLE_FIELDS = {"perplexity": "perplexity", "unknown": "unknown_words", DIFFERENCE: DIFFERENCE}


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files)
@option("--bos/--no-bos", default=True, help="Put <s> before each line.")
@option("--eos/--no-eos", default=True, help="Score </s> after each line.")
@option("--jsonl/--no-jsonl", default=None, help="Take every file as JSON Lines, or as plain text.")
@option(
    "--sentencepiece",
    **a.PATH,
    help="Split the text with this SentencePiece model, such as en.sp.model.",
)
@option(
    "--normalize",
    metavar="LIST",
    help="How to rewrite text for SentencePiece: ccnet, none, or any of CCNet's steps, which are "
    f"{', '.join(ccnet.STEPS)}. The default is ccnet, unless MODEL was trained on other text.",
)
@option(
    "--general-model",
    **a.PATH,
    help="A model of general text, whose cross-entropy is subtracted from MODEL's, as Moore "
    "and Lewis do.",
)
@option("--min-perplexity", type=float, help="Drop the documents whose perplexity is below this.")
@option("--max-perplexity", type=float, help="Drop the documents whose perplexity is above this.")
@option(
    "--max-difference",
    type=float,
    help="Drop the documents whose difference is above this many bits for each token.",
)
@option(
    "--perplexity-field",
    **a.TEXT,
    default="perplexity",
    help="The field to add to a table's rows for the perplexity.",
)
@option(
    "--unknown-field",
    **a.TEXT,
    default=TABLE_FIELDS["unknown"],
    help="The field to add for the number of unknown words.",
)
@option(
    "--difference-field",
    **a.TEXT,
    default=DIFFERENCE,
    help="The field to add for the difference of the cross-entropies.",
)
@a.together(a.reading, a.threads, a.scheduler, a.as_json)
def score(
    model: Path,
    files: list[str],
    bos: bool,
    eos: bool,
    jsonl: bool | None,
    sentencepiece: Path | None,
    normalize: str | None,
    general_model: Path | None,
    perplexity_field: str,
    unknown_field: str,
    difference_field: str,
    encoding: str,
    text_field: str | None,
    threads: int | None,
    scheduler: str | None,
    storage_options: dict[str, Any] | None,
    as_json: bool,
    **limit_options: float | None,
) -> None:
    """Score each line of a text, or filter documents.

    For plain text it prints each line's log10 probability. For a table it prints each row as JSON,
    with its perplexity and its number of unknown words.

    With --general-model a line gets the difference of the two cross-entropies instead, and a row
    gets it too. With a limit, only the lines or rows that are within it are printed.

    \b
    Examples:
      ngram-fast score model.ngf dev.txt
      ngram-fast score model.ngf crawl.jsonl --max-perplexity 500
    """
    limits = Limits(**limit_options)
    fields = {"perplexity": perplexity_field, "unknown": unknown_field}
    if general_model:
        fields[DIFFERENCE] = difference_field
    elif limits.max_difference is not None or difference_field != DIFFERENCE:
        raise UsageError("a difference needs a second model; name it with --general-model")
    if len({name.lower() for name in (text_field or "", *fields.values())}) <= len(fields):
        raise UsageError("the text and each of its figures need different fields")
    if not (bos and eos) and (limits or sentencepiece or general_model):
        raise UsageError(
            "--no-bos and --no-eos do not go with limits, --sentencepiece or --general-model, "
            "which score whole documents"
        )
    reader = Reader(
        encoding,
        text_field=None if jsonl is False else text_field,
        format="jsonl" if jsonl else None,
        whole_rows=True,
        storage_options=storage_options,
    )
    work = DocumentFilter(LineScoring(reader, bos, eos), limits, fields).run
    # Importing a model can take minutes, so this file's faults come first.
    splitter = load_splitter(sentencepiece, normalize)
    # Whoever writes to a pipe may wait for each line's score, so reading ahead could deadlock.
    if threads is None and not all(map(os.path.isfile, files or ["-"])):
        threads = 1
    with a.connected(scheduler) as client, progress_bars(not sys.stdout.isatty()) as progress:
        loaded = ng.load(model, progress=progress)
        general = ng.load(general_model, progress=progress) if general_model else None
        scorer = DocumentScorer.of(loaded, general, splitter)
        models, source = filter(None, [loaded, general]), a.source_of(files, client)
        blocks = run_anywhere(work, scorer, models, source, reader, threads, client)
        has_named_fields = not fields.items() <= TABLE_FIELDS.items()
        blocks = _of_one_kind(blocks, has_named_fields, not (bos and eos), bool(limits and as_json))
        printed, read = _print_blocks(blocks, as_json, progress)
    if limits:
        complain("note", f"kept {printed:,} of {read:,} documents")


def _of_one_kind(
    blocks: Iterator[Any], has_named_fields: bool, needs_lines: bool, needs_json: bool
) -> Iterator[Any]:
    """What standard input holds is known only once it is read."""
    kinds = set()
    for block in blocks:
        kinds.add(is_table := isinstance(block, Kept) and block.is_table)
        if has_named_fields and not is_table:
            raise UsageError(
                "fields are for tables such as JSON Lines (--jsonl), and this is plain text"
            )
        if needs_json and not is_table:
            raise UsageError("a limit prints plain text's lines as they are, so leave out --json")
        if needs_lines and is_table:
            raise UsageError("--no-bos and --no-eos are for plain text, and this is a table")
        if len(kinds) > 1:
            raise UsageError("some files are tables and some are plain text; score them apart")
        yield block


def _print_blocks(
    blocks: Iterator[Any], as_json: bool, progress: Progress | None
) -> tuple[int, int]:
    """Return how many lines were printed, and how many documents a filter read."""
    printed = read = 0
    for block in blocks:
        if isinstance(block, Kept):
            print_lines(block.lines)
            printed, read = printed + len(block.lines), read + block.read
        else:
            print(_formatted(block, as_json), end="", flush=True)
            printed += len(block)
        if progress:
            progress("printing lines", printed, None)
    return printed, read


def _formatted(scores: NDArray[Any], as_json: bool) -> str:
    # One format for the whole block is several times quicker than one for each line.
    fields = [field for field in JSON_FIELDS if field in (scores.dtype.names or ())]
    if not as_json:
        figures = scores[DIFFERENCE if DIFFERENCE in fields else "logprob"]
        return "%.6f\n" * len(scores) % tuple(figures.tolist())
    record = "{" + ", ".join(f'"{field}": %r' for field in fields) + "}\n"
    text = record * len(scores) % tuple(chain.from_iterable(scores[fields].tolist()))
    return text.replace("-inf", "null").replace("inf", "null").replace("nan", "null")


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files, a.reading, a.threads, a.scheduler, a.as_json)
def perplexity(
    model: Path, files: list[str], scheduler: str | None, as_json: bool, **options: Any
) -> None:
    """Print a text's perplexity, with and without unknown words.

    Lower is better. The tokens are the words and one </s> for each sentence. Blank lines are
    skipped.

    \b
    Example:
      ngram-fast perplexity model.ngf dev.txt --json
    """
    with a.connected(scheduler) as client, progress_bars() as progress:
        source = a.source_of(files, client)
        evaluation = ng.load(model, progress=progress).evaluate(
            source, progress=progress, client=client, **options
        )
    print_record(asdict(evaluation), as_json)


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files)
@option(
    "--seconds",
    type=FloatRange(0, 3600),
    default=0.5,
    help="For how many seconds to time each call.",
)
@a.together(a.reading, a.as_json)
def bench(model: Path, files: list[str], seconds: float, as_json: bool, **reading: Any) -> None:
    """Time a model's calls on your own text.

    It reads about the first 8 MiB of the text, and prints each call's best time in nanoseconds.

    \b
    Example:
      ngram-fast bench model.ngf dev.txt --seconds 0.01
    """
    times = time_model(model, a.source_of(files), Reader(**reading), seconds)
    rows = (f"{call.replace('_', ' '):36}{ns:14,.0f} ns" for call, ns in times.items())
    print_lines([to_json(times)] if as_json else rows)
