"""The verbs that put questions to a model."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ngram_fast as ng
from ngram_fast.cli.arguments import (
    AsJson,
    Encoding,
    Files,
    ModelPath,
    Threads,
    as_typed,
    source_of,
)
from ngram_fast.cli.console import print_lines, print_record, progress_bars, to_json


def score(
    model: ModelPath,
    files: Files = None,
    bos: Annotated[bool, Option(help="Put <s> before each line.")] = True,
    eos: Annotated[bool, Option(help="Score </s> after each line.")] = True,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Print each line's log10 probability."""
    source = source_of(files)
    # Whoever writes to a pipe may wait for each line's score, so reading ahead could deadlock.
    if threads is None and not all(isinstance(f, Path) and f.is_file() for f in source):
        threads = 1
    blocks = ng.load(model).score_stream(
        source, bos=bos, eos=eos, encoding=encoding, threads=threads
    )
    lines = 0
    with progress_bars(wanted=not sys.stdout.isatty()) as progress:
        for scores in blocks:
            if as_json:
                fields = ["logprob", "tokens", "unknown"]
                rows = scores[fields].tolist()
                print_lines(to_json(dict(zip(fields, row, strict=True))) for row in rows)
            else:
                print_lines(map("{:.6f}".format, scores["logprob"].tolist()))
            lines += len(scores)
            if progress:
                progress("scoring lines", lines, None)


def perplexity(
    model: ModelPath,
    files: Files = None,
    encoding: Encoding = "utf-8",
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Print a text's perplexity, with and without unknown words."""
    with progress_bars() as progress:
        evaluation = ng.load(model).evaluate(
            source_of(files), encoding=encoding, threads=threads, progress=progress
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
