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
    # A model that came from ARPA does not remember its path, so the library cannot check it.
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
@option("--counts", is_flag=True, help="Write n-grams and their counts.")
@option("--unknown-logprob", default=-100.0, help="For an ARPA file without <unk>.")
@a.resources
def convert(model: Path, counts: bool, **options: Any) -> None:
    """Turn ARPA into a model file, or a model into ARPA, counts or another storage."""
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
    """Estimate a model again from its counts."""
    _make(_load([model], options)[0].resmooth, **options)


@command()
@a.together(a.models, a.output, estimating, a.reading, a.resources)
def merge(models: list[Path], **options: Any) -> None:
    """Add models' counts together, as if trained on all their text."""
    _make(ng.merge, _load(models, options), **options)


@command(epilog=a.FILES_HELP)
@a.together(a.model, a.files, a.output, a.reading, a.resources)
def extend(model: Path, files: list[str], **options: Any) -> None:
    """Add text to a model, as if it had been trained on all of it."""
    _make(_load([model], options)[0].extend, a.source_of(files), **options)


@command()
@a.together(a.model, a.output)
@option("--threshold", type=float, help="As in SRILM; try 1e-8.")
@option("--size", type=int, help="Keep at most this many n-grams.")
@a.together(a.storage, a.quantize, a.resources)
def prune(model: Path, **options: Any) -> None:
    """Drop the n-grams that matter least, by relative entropy."""
    _make(_load([model], options)[0].prune, **options)


@command()
@a.together(a.models, a.output, weighting)
@option("--static", is_flag=True, help="Merge them into one back-off model.")
@a.together(a.storage, a.reading, a.resources)
def mix(models: list[Path], **options: Any) -> None:
    """Interpolate models, with weights given, fitted on held-out text, or equal."""
    _make(ng.mix, _load(models, options), **options)
