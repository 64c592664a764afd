"""The verbs that make a model from other models."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from click import UsageError, command

import ngram_fast as ng
from _ngram_core.store.atomic import require_writable
from _ngram_core.text.sources import refuse_same
from ngram_fast.cli import arguments as a
from ngram_fast.cli.arguments import option
from ngram_fast.cli.console import print_record, progress_bars
from ngram_fast.cli.estimating import estimating, weighting


def _resources(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("threads", "memory", "temp_dir")}


def _load(paths: Sequence[Path], options: dict[str, Any]) -> list[ng.Model]:
    # An imported model does not remember its path, so the library cannot check it.
    for path in paths:
        refuse_same(options["output"], path)
    require_writable(options["output"])
    with progress_bars() as progress:
        return [ng.load(path, progress=progress, **_resources(options)) for path in paths]


def _make(make: Callable[..., ng.Model], *arguments: Any, as_json: bool, **options: Any) -> None:
    with progress_bars() as progress:
        model = make(*arguments, progress=progress, **options)
    print_record(model.info(), as_json)


@command()
@a.together(a.model, a.output, a.storage, a.quantize, a.tokenizing)
@option("--counts", is_flag=True, help="Write each n-gram and its count, instead of a model.")
@option(
    "--unknown-logprob",
    default=-100.0,
    help="The log10 probability of an unknown word, if an ARPA file has no <unk>.",
)
@option(
    "--vocabulary",
    **a.PATH,
    help="A file with the words of a KenLM binary that has only their hashes.",
)
@a.resources
def convert(model: Path, counts: bool, **options: Any) -> None:
    """Import a model, or write it in another form.

    MODEL is a model file, an ARPA file or a KenLM binary. The output is a model file, which opens
    at once, unless its name is that of an ARPA file or --counts is given. Other tools' files do not
    record --unit and --normalize, so give those when you import one.

    \b
    Examples:
      ngram-fast convert model.arpa.gz -o small.ngf --storage trie --quantize 8
      ngram-fast convert model.ngf -o model.arpa.gz
      ngram-fast convert model.ngf -o counts.gz --counts
    """
    if not counts:
        _make(ng.load, model, **options)
        return
    if options["storage"] or options["quantize"]:
        raise UsageError("--counts takes no --storage or --quantize")
    (loaded,) = _load([model], options)
    with progress_bars() as progress:
        loaded.to_counts(options["output"], progress=progress, **_resources(options))
    print_record(loaded.info(), options["as_json"])


@command()
@a.together(a.model, a.output, estimating, a.reading, a.resources)
def resmooth(model: Path, **options: Any) -> None:
    """Estimate a model again from its counts.

    The text is not needed. By default the new model has this one's order and smoothing. Its order
    may also be lower.

    \b
    Example:
      ngram-fast resmooth model.ngf -o katz.ngf --smoothing good-turing --cutoffs 0,0,1
    """
    _make(_load([model], options)[0].resmooth, **options)


@command()
@a.together(a.models, a.output, estimating, a.reading, a.resources)
def merge(models: list[Path], **options: Any) -> None:
    """Add models' counts together, as if trained on all their text.

    The counts must be complete: without cut-offs, pruning or a limit on the vocabulary. The default
    smoothing is the first model's. If the orders differ, give the lowest as --order.

    \b
    Example:
      ngram-fast merge model.ngf other.ngf -o merged.ngf
    """
    _make(ng.merge, _load(models, options), **options)


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files, a.output, a.reading, a.resources)
def extend(model: Path, files: list[str], **options: Any) -> None:
    """Add text to a model, as if it had been trained on all of it.

    The model's counts must be complete: without cut-offs, pruning or a limit on the vocabulary.

    \b
    Example:
      ngram-fast extend model.ngf more.txt -o larger.ngf
    """
    _make(_load([model], options)[0].extend, a.source_of(files), **options)


@command()
@a.together(a.model, a.output)
@option(
    "--threshold",
    type=float,
    help="Drop each n-gram whose loss raises perplexity by at most this fraction, such as 1e-8.",
)
@option(
    "--size",
    type=int,
    help="Keep at most this many n-grams, including the unigrams, which always stay.",
)
@a.together(a.storage, a.quantize, a.resources)
def prune(model: Path, **options: Any) -> None:
    """Drop the n-grams that matter least, by relative entropy.

    Give --threshold, --size or both. It needs a back-off model, so not add-one, add-k, mle or
    stupid-backoff.

    \b
    Example:
      ngram-fast prune model.ngf -o pruned.arpa --threshold 1e-6
    """
    _make(_load([model], options)[0].prune, **options)


@command()
@a.together(a.models, a.output, weighting)
@option(
    "--static",
    is_flag=True,
    help="Merge them into one back-off model, which is quicker and can be pruned or written as "
    "ARPA.",
)
@a.together(a.storage, a.reading, a.resources)
def mix(models: list[Path], **options: Any) -> None:
    """Interpolate several models.

    The weights are those of --weights, or are fitted to --tune-on, or else are equal. The models
    must split text alike.

    \b
    Example:
      ngram-fast mix model.ngf other.ngf -o mixed.ngf --tune-on dev.txt
    """
    _make(ng.mix, _load(models, options), **options)
