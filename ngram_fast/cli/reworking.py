"""The verbs that make a model from other models."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

import ngram_fast as ng
from ngram_fast.cli import arguments as a
from ngram_fast.cli.console import print_record, progress_bars
from ngram_fast.text.sources import refuse_same


def _load(paths: list[Path], output: Path, threads: int | None) -> list[ng.Model]:
    # A model that came from ARPA does not remember its path, so the library cannot check it.
    for path in paths:
        refuse_same(output, path)
    with progress_bars() as progress:
        return [ng.load(path, threads=threads, progress=progress) for path in paths]


def _make(
    make: Callable[..., ng.Model], output: Path, threads: int | None, as_json: bool, **options: Any
) -> None:
    with progress_bars() as progress:
        model = make(output=output, threads=threads, progress=progress, **options)
    print_record(model.info(), as_json)


def convert(
    model: a.ModelPath,
    output: a.Output,
    storage: a.Storage = None,
    quantize: a.Quantize = None,
    counts: Annotated[bool, Option("--counts", help="Write n-grams and their counts.")] = False,
    unit: a.Unit = "word",
    normalize: a.Normalize = None,
    unknown_logprob: Annotated[float, Option(help="For an ARPA file without <unk>.")] = -100.0,
    encoding: a.Encoding = "utf-8",
    threads: a.Threads = None,
    as_json: a.AsJson = False,
) -> None:
    """Turn ARPA into a model file, or a model into ARPA, counts or another storage."""
    if counts:
        if storage or quantize:
            raise BadParameter("--counts takes no --storage or --quantize")
        (loaded,) = _load([model], output, threads)
        with progress_bars() as progress:
            loaded.to_counts(output, threads=threads, progress=progress)
        print_record(loaded.info(), as_json)
        return
    reading = {"unit": unit, "normalize": normalize, "unknown_logprob": unknown_logprob}
    make = partial(ng.load, model, storage=storage, quantize=quantize, encoding=encoding)
    _make(make, output, threads, as_json, **reading)


def _reestimating(summary: str, make: Callable[..., ng.Model]) -> Callable[..., None]:
    def verb(
        models: a.ModelPaths,
        output: a.Output,
        smoothing: a.Smoothing = None,
        order: a.Order = None,
        storage: a.Storage = None,
        cutoffs: a.Cutoffs = None,
        quantize: a.Quantize = None,
        k: a.K = None,
        discount: a.Discount = None,
        alpha: a.Alpha = None,
        weights: a.Weights = None,
        tune_on: a.TuneOn = None,
        encoding: a.Encoding = "utf-8",
        threads: a.Threads = None,
        as_json: a.AsJson = False,
    ) -> None:
        settings = a.smoothing_settings(k, discount, alpha, weights, tune_on)
        settings |= {"cutoffs": a.listed("cutoffs", cutoffs, int), "quantize": quantize}
        call = partial(make, _load(models, output, threads), smoothing, order, storage)
        _make(call, output, threads, as_json, encoding=encoding, **settings)

    verb.__name__, verb.__doc__ = make.__name__.strip("_"), summary
    return verb


def _resmooth(models: list[ng.Model], *arguments: Any, **options: Any) -> ng.Model:
    if len(models) > 1:
        raise ng.OptionError("resmooth takes one model; merge takes several")
    return models[0].resmooth(*arguments, **options)


resmooth = _reestimating("Estimate a model again from its counts.", _resmooth)
merge = _reestimating("Add models' counts together, as if trained on all their text.", ng.merge)


def extend(
    model: a.ModelPath,
    output: a.Output,
    files: a.Files = None,
    encoding: a.Encoding = "utf-8",
    threads: a.Threads = None,
    as_json: a.AsJson = False,
) -> None:
    """Add text to a model, as if it had been trained on all of it."""
    (loaded,) = _load([model], output, threads)
    _make(partial(loaded.extend, a.source_of(files)), output, threads, as_json, encoding=encoding)


def prune(
    model: a.ModelPath,
    output: a.Output,
    threshold: Annotated[float | None, Option(help="As in SRILM; try 1e-8.")] = None,
    size: Annotated[int | None, Option(help="Keep at most this many n-grams.")] = None,
    storage: a.Storage = None,
    quantize: a.Quantize = None,
    threads: a.Threads = None,
    as_json: a.AsJson = False,
) -> None:
    """Drop the n-grams that matter least, by relative entropy."""
    (loaded,) = _load([model], output, threads)
    _make(
        partial(loaded.prune, threshold, size, storage), output, threads, as_json, quantize=quantize
    )


def mix(
    models: a.ModelPaths,
    output: a.Output,
    weights: a.Weights = None,
    tune_on: a.TuneOn = None,
    static: Annotated[bool, Option("--static", help="Merge them into one back-off model.")] = False,
    storage: a.Storage = None,
    encoding: a.Encoding = "utf-8",
    threads: a.Threads = None,
    as_json: a.AsJson = False,
) -> None:
    """Interpolate models, with weights given, fitted on held-out text, or equal."""
    make = partial(
        ng.mix, _load(models, output, threads), a.listed("weights", weights, float), tune_on
    )
    _make(make, output, threads, as_json, static=static, storage=storage, encoding=encoding)
