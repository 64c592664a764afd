"""The verbs that need only a model."""

from pathlib import Path
from typing import Any

from click import argument, command

from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import print_lines, print_record, to_json
from ngram_fast.cli.models import load_model


@command()
@a.model
@option("--number", "-n", "n", default=1, help="How many sentences to draw.")
@option("--prompt", **a.TEXT, default="", help="The words with which each sentence starts.")
@option("--seed", type=int, help="The same seed gives the same sentences.")
@option(
    "--temperature",
    default=1.0,
    help="Below 1 the text is more predictable, and 0 always takes the likeliest word.",
)
@option("--top-k", type=int, help="Draw each word from only this many of the likeliest.")
@option(
    "--top-p",
    type=float,
    help="Draw each word from the fewest likeliest whose probabilities add up to at least this.",
)
@option("--max-length", default=200, help="The most tokens to draw after the prompt.")
@option("--unknown/--no-unknown", default=False, help="Whether <unk> may be drawn.")
@a.as_json
def sample(model: Path, as_json: bool, **options: Any) -> None:
    """Print random sentences from a model, one on each line.

    \b
    Example:
      ngram-fast sample model.ngf -n 3 --seed 1 --prompt "the company"
    """
    loaded = load_model(model)
    print_lines(
        to_json({"text": loaded.join(tokens), "tokens": tokens}) if as_json else loaded.join(tokens)
        for tokens in loaded.sample_tokens(**options)
    )


@command()
@a.model
@argument("context", type=a.as_typed, nargs=-1)
@option("--k", "-k", default=10, help="The most words to print.")
@option("--prefix", **a.TEXT, default="", help="Print only the words that start with this.")
@a.as_json
def predict(model: Path, context: list[str], k: int, prefix: str, as_json: bool) -> None:
    """Print the likeliest next words.

    CONTEXT is the words so far. Start it with "<s>" for the start of a sentence. Each line of the
    output has a word, a tab and the word's log10 probability.

    \b
    Example:
      ngram-fast predict model.ngf the company -k 5 --prefix s
    """
    print_lines(
        to_json({"word": word, "logprob": logprob}) if as_json else f"{word}\t{logprob:.6f}"
        for word, logprob in load_model(model).predict(" ".join(context), k, prefix)
    )


@command()
@a.together(a.model, a.as_json)
def info(model: Path, as_json: bool) -> None:
    """Print a model's order, smoothing, size and other settings.

    \b
    Example:
      ngram-fast info model.ngf
    """
    print_record(load_model(model).info(), as_json)


@command()
@a.model
def verify(model: Path) -> None:
    """Check a whole model file for damage.

    It prints nothing if the file is sound. Otherwise it prints an error, and the exit status is 1.

    \b
    Example:
      ngram-fast verify model.ngf
    """
    load_model(model).verify()
