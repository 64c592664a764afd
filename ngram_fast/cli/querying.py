"""The verbs that put questions to a model."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Any

from numpy.typing import NDArray
from typer import Argument, BadParameter, Option

import ngram_fast as ng
from ngram_fast.cli.arguments import (
    AsJson,
    Encoding,
    Files,
    ModelPath,
    Scheduler,
    Threads,
    as_typed,
    connected,
    source_of,
)
from ngram_fast.cli.console import print_lines, print_record, progress_bars, to_json
from ngram_fast.documents import DocumentScoring
from ngram_fast.streaming import run_anywhere
from ngram_fast.timing import time_model

JSON_LINES = re.compile(r"\.(jsonl|ndjson)(\.\w+)?\Z", re.IGNORECASE)
SCORE_FIELDS = ["logprob", "tokens", "unknown"]
SCORE_RECORD = '{"logprob": %r, "tokens": %d, "unknown": %d}\n'


def score(
    model: ModelPath,
    files: Files = None,
    bos: Annotated[bool, Option(help="Put <s> before each line.")] = True,
    eos: Annotated[bool, Option(help="Score </s> after each line.")] = True,
    jsonl: Annotated[
        bool | None, Option(help="Read JSON documents, and add a perplexity. Default: for *.jsonl.")
    ] = None,
    text_field: Annotated[str, Option(help="The documents' field to score.")] = "text",
    perplexity_field: Annotated[str, Option(help="The field to add.")] = "perplexity",
    min_perplexity: Annotated[float | None, Option(help="Drop documents below this.")] = None,
    max_perplexity: Annotated[float | None, Option(help="Drop documents above this.")] = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Print each line's log10 probability, or each JSON document with its perplexity."""
    documents = DocumentScoring(
        as_typed(text_field), as_typed(perplexity_field), min_perplexity, max_perplexity, encoding
    )
    if jsonl is None:
        jsonl = any(map(JSON_LINES.search, files or []))
    if not jsonl and documents != DocumentScoring(encoding=encoding):
        raise BadParameter("fields and perplexity limits are for --jsonl")
    if jsonl and (not bos or not eos or text_field == perplexity_field):
        raise BadParameter("--jsonl takes no --no-bos or --no-eos, and two different fields")
    # Whoever writes to a pipe may wait for each line's score, so reading ahead could deadlock.
    if threads is None and not all(map(os.path.isfile, files or ["-"])):
        threads = 1
    loaded, lines = ng.load(model), 0
    with connected(scheduler) as client, progress_bars(not sys.stdout.isatty()) as progress:
        source = source_of(files, client)
        if jsonl:
            kept = run_anywhere(documents.run, loaded, source, encoding, threads, client)
            printed: Iterator[int] = map(_print_documents, kept)
        else:
            blocks = loaded.score_stream(
                source, bos=bos, eos=eos, encoding=encoding, threads=threads, client=client
            )
            printed = (_print_scores(scores, as_json) for scores in blocks)
        for count in printed:
            if progress:
                progress("printing lines", lines := lines + count, None)


def _print_documents(lines: list[str]) -> int:
    print_lines(lines)
    return len(lines)


def _print_scores(scores: NDArray[Any], as_json: bool) -> int:
    # One format for the whole block is several times quicker than one for each line.
    if as_json:
        values = tuple(chain.from_iterable(scores[SCORE_FIELDS].tolist()))
        text = (SCORE_RECORD * len(scores) % values).replace("-inf", "null")
    else:
        text = "%.6f\n" * len(scores) % tuple(scores["logprob"].tolist())
    print(text, end="", flush=True)
    return len(scores)


def perplexity(
    model: ModelPath,
    files: Files = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Print a text's perplexity, with and without unknown words."""
    with connected(scheduler) as client, progress_bars() as progress:
        evaluation = ng.load(model).evaluate(
            source_of(files, client),
            encoding=encoding,
            threads=threads,
            progress=progress,
            client=client,
        )
    print_record(asdict(evaluation), as_json)


def sample(
    model: ModelPath,
    n: Annotated[int, Option("--number", "-n", help="How many sentences.")] = 1,
    prompt: Annotated[str, Option(help="How each sentence starts.")] = "",
    seed: Annotated[int | None, Option(help="The same seed gives the same sentences.")] = None,
    temperature: Annotated[float, Option(help="Lower is more predictable; 0 is greedy.")] = 1.0,
    top_k: Annotated[int | None, Option(help="Draw from this many likeliest words.")] = None,
    top_p: Annotated[float | None, Option(help="Draw from this much likeliest mass.")] = None,
    max_length: Annotated[int, Option(help="The most tokens after the prompt.")] = 200,
    unknown: Annotated[bool, Option(help="Let <unk> be drawn.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print random sentences."""
    loaded = ng.load(model)
    sentences = loaded.sample_tokens(
        n, as_typed(prompt), seed, temperature, top_k, top_p, max_length, unknown=unknown
    )
    print_lines(
        to_json({"text": loaded.join(tokens), "tokens": tokens}) if as_json else loaded.join(tokens)
        for tokens in sentences
    )


def predict(
    model: ModelPath,
    context: Annotated[
        list[str] | None, Argument(help="The words so far; <s> marks the start of a sentence.")
    ] = None,
    k: Annotated[int, Option("--k", "-k", help="How many words.")] = 10,
    prefix: Annotated[str, Option(help="Only words that start with this.")] = "",
    as_json: AsJson = False,
) -> None:
    """Print the likeliest next words and their log10 probabilities."""
    print_lines(
        to_json({"word": word, "logprob": logprob}) if as_json else f"{word}\t{logprob:.6f}"
        for word, logprob in ng.load(model).predict(
            as_typed(" ".join(context or [])), k, as_typed(prefix)
        )
    )


def info(model: ModelPath, as_json: AsJson = False) -> None:
    """Describe a model."""
    print_record(ng.load(model).info(), as_json)


def verify(model: ModelPath) -> None:
    """Check a whole model file. It prints nothing unless the file is damaged."""
    ng.load(model).verify()


def bench(
    model: ModelPath,
    files: Files = None,
    seconds: Annotated[float, Option(min=0, max=3600, help="How long to time each call.")] = 0.5,
    encoding: Encoding = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Time a model's calls on up to 8 MiB of a text, in nanoseconds."""
    times = time_model(model, source_of(files), encoding, seconds)
    rows = (f"{call.replace('_', ' '):36}{ns:14,.0f} ns" for call, ns in times.items())
    print_lines([to_json(times)] if as_json else rows)
