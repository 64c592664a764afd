"""The verbs that make a model from other models."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import BadParameter, Option

import ngram_fast as ng
from ngram_fast.cli import arguments as a
from ngram_fast.cli import estimating as e
from ngram_fast.cli.console import print_record, progress_bars
from ngram_fast.store.atomic import require_writable
from ngram_fast.text.sources import refuse_same

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Task:
    """What every one of these verbs is told."""

    output: Path
    threads: int | None
    memory: str | None
    temp_dir: Path | None
    as_json: bool

    def run(self, call: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        options |= {"threads": self.threads, "memory": self.memory, "temp_dir": self.temp_dir}
        with progress_bars() as progress:
            return call(*arguments, progress=progress, **options)

    def load(self, paths: list[Path]) -> list[ng.Model]:
        # A model that came from ARPA does not remember its path, so the library cannot check it.
        for path in paths:
            refuse_same(self.output, path)
        require_writable(self.output)
        return [self.run(ng.load, path) for path in paths]

    def make(self, make: Callable[..., ng.Model], *arguments: Any, **options: Any) -> None:
        print_record(self.run(make, *arguments, output=self.output, **options).info(), self.as_json)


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
    memory: a.Memory = None,
    temp_dir: a.TempDir = None,
    as_json: a.AsJson = False,
) -> None:
    """Turn ARPA into a model file, or a model into ARPA, counts or another storage."""
    task = _Task(output, threads, memory, temp_dir, as_json)
    if counts:
        if storage or quantize:
            raise BadParameter("--counts takes no --storage or --quantize")
        (loaded,) = task.load([model])
        task.run(loaded.to_counts, output)
        print_record(loaded.info(), as_json)
        return
    reading = {"unit": unit, "normalize": normalize, "unknown_logprob": unknown_logprob}
    task.make(ng.load, model, storage=storage, quantize=quantize, encoding=encoding, **reading)


def _reestimating(summary: str, make: Callable[..., ng.Model]) -> Callable[..., None]:
    def verb(
        models: a.ModelPaths,
        output: a.Output,
        smoothing: e.Smoothing = None,
        order: a.Order = None,
        storage: a.Storage = None,
        cutoffs: a.Cutoffs = None,
        quantize: a.Quantize = None,
        k: e.K = None,
        discount: e.Discount = None,
        alpha: e.Alpha = None,
        weights: e.Weights = None,
        tune_on: e.TuneOn = None,
        encoding: a.Encoding = "utf-8",
        threads: a.Threads = None,
        memory: a.Memory = None,
        temp_dir: a.TempDir = None,
        as_json: a.AsJson = False,
    ) -> None:
        settings = e.smoothing_settings(k, discount, alpha, weights, tune_on)
        settings |= {"cutoffs": a.listed("cutoffs", cutoffs, int), "quantize": quantize}
        task = _Task(output, threads, memory, temp_dir, as_json)
        task.make(make, task.load(models), smoothing, order, storage, encoding=encoding, **settings)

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
    memory: a.Memory = None,
    temp_dir: a.TempDir = None,
    as_json: a.AsJson = False,
) -> None:
    """Add text to a model, as if it had been trained on all of it."""
    task = _Task(output, threads, memory, temp_dir, as_json)
    task.make(task.load([model])[0].extend, a.source_of(files), encoding=encoding)


def prune(
    model: a.ModelPath,
    output: a.Output,
    threshold: Annotated[float | None, Option(help="As in SRILM; try 1e-8.")] = None,
    size: Annotated[int | None, Option(help="Keep at most this many n-grams.")] = None,
    storage: a.Storage = None,
    quantize: a.Quantize = None,
    threads: a.Threads = None,
    memory: a.Memory = None,
    temp_dir: a.TempDir = None,
    as_json: a.AsJson = False,
) -> None:
    """Drop the n-grams that matter least, by relative entropy."""
    task = _Task(output, threads, memory, temp_dir, as_json)
    task.make(task.load([model])[0].prune, threshold, size, storage, quantize=quantize)


def mix(
    models: a.ModelPaths,
    output: a.Output,
    weights: e.Weights = None,
    tune_on: e.TuneOn = None,
    static: Annotated[bool, Option("--static", help="Merge them into one back-off model.")] = False,
    storage: a.Storage = None,
    encoding: a.Encoding = "utf-8",
    threads: a.Threads = None,
    memory: a.Memory = None,
    temp_dir: a.TempDir = None,
    as_json: a.AsJson = False,
) -> None:
    """Interpolate models, with weights given, fitted on held-out text, or equal."""
    task = _Task(output, threads, memory, temp_dir, as_json)
    given = a.listed("weights", weights, float), tune_on
    task.make(ng.mix, task.load(models), *given, static=static, storage=storage, encoding=encoding)
