"""From text to a model."""

import io
import os
from functools import partial
from typing import IO, Any, BinaryIO

from _ngram_core.base.errors import OptionError
from _ngram_core.base.words import MAX_ORDER
from ngram_fast import options
from ngram_fast.job import Job, Progress, thread_count
from ngram_fast.model import Model, load
from ngram_fast.smoothing.registry import choose_estimator
from ngram_fast.store.atomic import replacing
from ngram_fast.store.container import Container
from ngram_fast.store.model_file import STORAGES, write_model
from ngram_fast.table.counting import count_ngrams
from ngram_fast.text.corpus import UNITS, read_corpus
from ngram_fast.text.files import whole_tokens
from ngram_fast.text.sources import FilePath, Reader, Source


def train(
    source: Source,
    order: int = 3,
    smoothing: str = "add-one",
    storage: str = "both",
    output: FilePath | None = None,
    *,
    unit: str = "word",
    k: float | None = None,
    encoding: str = "utf-8",
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Count a corpus and return its model, mapped from `output` if that is given.

    `source` is a path, an open file, or an iterable of sentences or of `pathlib.Path`s. A file
    holds one sentence a line, and may be compressed.
    """
    order = options.integer("order", order, 1, MAX_ORDER)
    options.choice("storage", storage, STORAGES)
    options.choice("unit", unit, UNITS)
    estimate = choose_estimator(smoothing, k=k)
    job = Job(thread_count(threads), progress)
    reader = Reader(
        encoding, partial(whole_tokens, characters=unit == "char"), partial(_refuse_same, output)
    )

    def build(file: BinaryIO) -> None:
        table = count_ngrams(read_corpus(reader.blocks(source), unit, job), order, job)
        table = estimate(table, job)
        write_model(file, table, {"unit": unit}, storage, job)

    if output is None:
        memory = io.BytesIO()
        build(memory)
        return Model(Container.copy_of(memory.getbuffer(), "the model"), None)
    with replacing(output) as file:
        build(file)
    return load(output)


def _refuse_same(output: FilePath | None, corpus: FilePath | IO[Any]) -> None:
    try:
        found = os.stat(corpus if isinstance(corpus, str | os.PathLike) else corpus.fileno())
        same = output is not None and os.path.samestat(found, os.stat(output))
    except (OSError, AttributeError, ValueError):
        return
    if same:
        raise OptionError(f"the output, {output}, is also an input; choose another path")
