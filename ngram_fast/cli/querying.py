"""The verbs that need only a model."""

from pathlib import Path
from typing import Any

from click import argument, command

import ngram_fast as ng
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import print_lines, print_record, to_json


@command()
@a.model
@option("--number", "-n", "n", default=1, help="How many sentences.")
@option("--prompt", **a.TEXT, default="", help="How each sentence starts.")
@option("--seed", type=int, help="The same seed gives the same sentences.")
@option("--temperature", default=1.0, help="Lower is more predictable; 0 is greedy.")
@option("--top-k", type=int, help="Draw from this many likeliest words.")
@option("--top-p", type=float, help="Draw from this much likeliest mass.")
@option("--max-length", default=200, help="The most tokens after the prompt.")
@option("--unknown/--no-unknown", default=False, help="Let <unk> be drawn.")
@a.as_json
def sample(model: Path, as_json: bool, **options: Any) -> None:
    """Print random sentences."""
    loaded = ng.load(model)
    print_lines(
        to_json({"text": loaded.join(tokens), "tokens": tokens}) if as_json else loaded.join(tokens)
        for tokens in loaded.sample_tokens(**options)
    )


@command()
@a.model
@argument("context", type=a.as_typed, nargs=-1)
@option("--k", "-k", default=10, help="How many words.")
@option("--prefix", **a.TEXT, default="", help="Only words that start with this.")
@a.as_json
def predict(model: Path, context: list[str], k: int, prefix: str, as_json: bool) -> None:
    """Print the likeliest next words and their log10 probabilities.

    CONTEXT is the words so far; <s> marks the start of a sentence.
    """
    print_lines(
        to_json({"word": word, "logprob": logprob}) if as_json else f"{word}\t{logprob:.6f}"
        for word, logprob in ng.load(model).predict(" ".join(context), k, prefix)
    )


@command()
@a.together(a.model, a.as_json)
def info(model: Path, as_json: bool) -> None:
    """Describe a model."""
    print_record(ng.load(model).info(), as_json)


@command()
@a.model
def verify(model: Path) -> None:
    """Check a whole model file. It prints nothing unless the file is damaged."""
    ng.load(model).verify()
