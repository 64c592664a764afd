"""From text or counts to a model."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from typing import Any

from _ngram_core.formats.count_reader import read_counts
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import MAX_ORDER
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.output import Output
from _ngram_core.store.rebuilding import merged
from _ngram_core.table.corpus import CorpusOptions, read_corpus
from _ngram_core.table.counting import count_ngrams
from _ngram_core.table.table import Table
from _ngram_core.text.sources import FilePath, Reader, Source, refuse_same
from _ngram_core.text.word_choice import WordList
from ngram_fast.model import Model


def train(
    source: Source,
    order: int = 3,
    smoothing: str = "add-one",
    storage: str = "both",
    output: FilePath | None = None,
    *,
    unit: str = "word",
    normalize: str | Iterable[str] | None = None,
    vocabulary: WordList | None = None,
    min_count: int = 1,
    max_vocabulary: int | None = None,
    counts: bool = False,
    cutoffs: Iterable[int] | None = None,
    quantize: int | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    client: Any = None,
    storage_options: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Model:
    """Count a corpus and return its model, mapped from `output` if that is given.

    `source` is a path, an open file, or an iterable of sentences or of `pathlib.Path`s. A file
    holds one sentence a line, or with `counts` an n-gram and its count, and may be compressed.
    A table (JSON Lines, JSON, CSV, TSV, Parquet, a data frame or an Arrow table) has its text in
    the column `text_field`; with `text_field=None` every file is plain text.
    `settings` go to the smoothing: `k`, `discount`, `alpha`, `weights` or `tune_on`.
    What does not fit in `memory` goes to `temp_dir`. A Dask `client`'s workers do the counting,
    and open their files with fsspec's `storage_options`.
    """
    job = Job.of(threads, progress, memory, temp_dir, output)
    reading = CorpusOptions.of(
        job,
        output,
        unit,
        normalize,
        vocabulary,
        min_count,
        max_vocabulary,
        encoding,
        text_field,
        storage_options,
    )
    estimation = Estimation.of(smoothing, cutoffs, settings, reading.reader)
    with Output(output, job, storage, quantize) as out:
        out.write(estimation.apply(count_source(source, reading, order, job, counts, client), job))
    return Model(out.open_model())


def train_arpa(
    source: Source,
    output: FilePath,
    order: int = 3,
    smoothing: str = "add-one",
    *,
    counts: bool = False,
    cutoffs: Iterable[int] | None = None,
    quantize: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    client: Any = None,
    **given: Any,
) -> list[int]:
    """Like `train`, but write only an ARPA file; return how many n-grams each order has."""
    job = Job.of(threads, progress, memory, temp_dir, output)
    names = signature(CorpusOptions.of).parameters.keys() & given.keys()
    reading = CorpusOptions.of(job, output, **{name: given.pop(name) for name in names})
    estimation = Estimation.of(smoothing, cutoffs, given, reading.reader)
    with Output(output, job, quantize=quantize, arpa=True) as out:
        return out.write(
            estimation.apply(count_source(source, reading, order, job, counts, client), job)
        )


def merge(
    models: Sequence[Model],
    smoothing: str | None = None,
    order: int | None = None,
    storage: str | None = None,
    output: FilePath | None = None,
    *,
    cutoffs: Iterable[int] | None = None,
    quantize: int | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    **settings: Any,
) -> Model:
    """Return the model that training on all these models' texts would have given.

    The smoothing and the storage are by default those of the first.
    """
    models = checked_models(models, output)
    if order is None and len(orders := sorted({model.order for model in models})) > 1:
        raise InputError(f"the models have orders {orders}; merge them with order={orders[0]}")
    job = Job.of(threads, progress, memory, temp_dir, output)
    reader = Reader(encoding, output=output, text_field=text_field)
    containers = [model._parts().container for model in models]
    with Output(output, job, storage or models[0].storage, quantize) as out:
        out.write(merged(containers, order, smoothing, cutoffs, settings, reader, job))
    return Model(out.open_model())


def count_source(
    source: Source,
    reading: CorpusOptions,
    order: int,
    job: Job,
    count_files: bool = False,
    client: Any = None,
) -> Table:
    """Return a source's counts: from text, from count files, or from a cluster's workers."""
    order = options.integer("order", order, 1, MAX_ORDER)
    if reading.reader.is_on_cluster(client):
        if count_files:
            raise OptionError("a cluster counts text; count files are read without one")
        from _ngram_core.cluster.count_tasks import count_on_cluster  # It needs the dask extra.

        return count_on_cluster(client, source, reading, order, job)
    if count_files:
        return read_counts(source, reading.reader, order, reading.tokenizer, reading.choice, job)
    return count_ngrams(read_corpus(source, reading, job), order, job)


def checked_models(models: Iterable[Model], output: FilePath | None) -> list[Model]:
    models = options.items("models", models)
    if not models or not all(isinstance(model, Model) for model in models):
        raise OptionError("models must be a list of one or more models, from train or load")
    for model in models:
        refuse_same(output, model.path)
    return models
