"""The model that users hold: its file, and the models that are made from it."""

import os
from collections.abc import Iterable
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.errors import ModelFileError, OptionError, UnsupportedError
from _ngram_core.base.words import MARKERS
from _ngram_core.query.frontend import adopt_hot_methods
from ngram_fast import options
from ngram_fast.description import describe, word_classes
from ngram_fast.estimation import Estimation, counts_to_add_to, lower_order
from ngram_fast.formats.writers import write_arpa, write_counts
from ngram_fast.job import Job, Progress
from ngram_fast.queries import Queries
from ngram_fast.store.container import Container
from ngram_fast.store.ngram_file import has_counts, read_table
from ngram_fast.store.opening import OpenModel
from ngram_fast.store.target import (
    Target,
    Written,
    names_arpa,
    refuse_all_but_counts,
    write_container,
    writing_text,
)
from ngram_fast.table.counting import count_ngrams
from ngram_fast.table.merging import merge_counts
from ngram_fast.table.pruning import prune
from ngram_fast.table.table import Table
from ngram_fast.text.corpus import read_corpus
from ngram_fast.text.sources import FilePath, Reader, Source, open_file, refuse_same
from ngram_fast.text.word_choice import WordChoice


@adopt_hot_methods
class Model(Queries):
    """A language model, from `train` or `load`. Scores are log10. Threads may share it.

    It never changes: `resmooth`, `extend`, `prune` and `convert` return a new model, which is
    mapped from `output` if that is given.
    """

    def __init__(self, written: Written) -> None:
        super().__init__(OpenModel.of(written.container))
        self._description = written.container.header["model"]
        self._bits: int | None = self._description["smoothing"].get("quantized")
        self._fingerprint = written.container.fingerprint.hex()
        self._path = None if written.path is None else os.path.realpath(written.path)

    @property
    def smoothing(self) -> str:
        return str(self._description["smoothing"]["name"])

    @property
    def storage(self) -> str:
        """For a mixture or a class model, that of its first component."""
        return str(self.info()["storage"])

    @property
    def path(self) -> str | None:
        """The model file that this was loaded from or last saved to, if any."""
        return self._path

    @property
    def fingerprint(self) -> str:
        """A hash of the model file's whole content."""
        return self._fingerprint

    @property
    def weights(self) -> list[float] | None:
        """A mixture's weight for each model, or linear interpolation's for each order."""
        return list(self._description["smoothing"].get("weights", [])) or None

    def classes(self) -> dict[str, str]:
        """Return a class model's class for each word."""
        return word_classes(self._parts())

    def token_ids(self) -> NDArray[np.int64]:
        """Return the tokeniser's integer for each id in the vocabulary; -1 for the markers."""
        if not self._tokenizer.integers:
            raise UnsupportedError("this model was not trained on integers")
        words = self.vocabulary[len(MARKERS) :]
        return np.array([-1] * len(MARKERS) + [int(word) for word in words])

    def info(self) -> dict[str, Any]:
        """Describe the model, in values that JSON can hold."""
        return describe(self._parts().container)

    def verify(self) -> None:
        """Check the whole file now. Otherwise each part is checked when it is used."""
        self._parts().container.verify()

    def save(self, path: FilePath) -> None:
        """Write the model file. Any file at `path` stays whole until the new one replaces it."""
        if names_arpa(path):
            return self.to_arpa(path)
        container = self._parts().container

        def write(file: BinaryIO) -> None:
            container.verify()
            file.write(container.data)

        write_container(path, write)
        self._path = os.path.realpath(path)
        return None

    def to_arpa(
        self,
        path: FilePath,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> None:
        """Write an ARPA file, compressed if the path ends in .gz, .bz2, .xz or .zst."""
        job = Job.of(threads, progress, memory, temp_dir, path)
        refuse_same(path, self._path)
        with writing_text(path, job) as out:
            write_arpa(out, self._table(job, counts=False, scores=True), job)

    def to_counts(
        self,
        path: FilePath,
        *,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> None:
        """Write each n-gram, a tab and its count, compressed as in `to_arpa`."""
        job = Job.of(threads, progress, memory, temp_dir, path)
        refuse_all_but_counts(path)
        with writing_text(path, job) as out:
            write_counts(out, self._table(job, counts=True, scores=False), job)

    def resmooth(
        self,
        smoothing: str | None = None,
        order: int | None = None,
        storage: str | None = None,
        output: FilePath | None = None,
        *,
        cutoffs: Iterable[int] | None = None,
        quantize: int | None = None,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        **settings: Any,
    ) -> "Model":
        """Estimate again from the stored counts, at the same order or a lower one."""
        job, reader = (
            Job.of(threads, progress, memory, temp_dir, output),
            Reader(encoding, output=output),
        )

        def make() -> Table:
            table = lower_order(self._table(job, counts=True, scores=False), order)
            estimation = Estimation.like(table, smoothing, cutoffs, settings, reader)
            return estimation.apply(table, job)

        return Model(self._target(output, storage, quantize).write(make, job))

    def extend(
        self,
        source: Source,
        output: FilePath | None = None,
        *,
        encoding: str = "utf-8",
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Return the model that training on its own text and on `source` would have given."""
        job, reader = (
            Job.of(threads, progress, memory, temp_dir, output),
            Reader(encoding, output=output),
        )

        def make() -> Table:
            old = counts_to_add_to(self._parts().container, job)
            corpus = read_corpus(source, reader, old.tokenizer, WordChoice(), job)
            merged = merge_counts([old, count_ngrams(corpus, old.order, job)], job)
            return Estimation.like(old, None, None, {}, reader).apply(merged, job)

        return Model(self._target(output, None, self._bits).write(make, job))

    def prune(
        self,
        threshold: float | None = None,
        size: int | None = None,
        storage: str | None = None,
        output: FilePath | None = None,
        *,
        quantize: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Drop the n-grams whose loss raises perplexity by a fraction of at most `threshold`.

        Or keep only the `size` that matter most, unigrams included.
        """
        if threshold is None and size is None:
            raise OptionError("prune needs a threshold, such as 1e-8, or a size in n-grams")
        threshold = None if threshold is None else options.number("threshold", threshold, 0, 1e9)
        size = None if size is None else options.integer("size", size, 1)
        job = Job.of(threads, progress, memory, temp_dir, output)

        def make() -> Table:
            table = self._table(job, counts=has_counts(self._description), scores=True)
            return prune(table, threshold, size, job)

        return Model(self._target(output, storage, quantize or self._bits).write(make, job))

    def convert(
        self,
        storage: str | None = None,
        output: FilePath | None = None,
        *,
        quantize: int | None = None,
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Return the same model in another storage, or with its numbers in `quantize` bits."""
        job, counts = (
            Job.of(threads, progress, memory, temp_dir, output),
            has_counts(self._description),
        )
        target = self._target(output, storage, quantize)
        return Model(target.write(lambda: self._table(job, counts=counts, scores=True), job))

    def _table(self, job: Job, *, counts: bool, scores: bool) -> Table:
        return read_table(self._parts().container, job, counts=counts, scores=scores)

    def _target(self, output: FilePath | None, storage: str | None, quantize: int | None) -> Target:
        refuse_same(output, self._path)
        return Target(output, storage or self.storage, quantize)

    def close(self) -> None:
        """Let go of the file. Calls that are running finish or raise; later ones raise."""
        self._open = None
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        container = self._parts().container
        if self._path is None:
            return _from_bytes, (bytes(container.data),)
        return _from_path, (self._path, self._fingerprint)

    def __repr__(self) -> str:
        where = f" at {self._path!r}" if self._path else ""
        return f"<Model: {self.smoothing} {self.unit} {self.order}-gram{where}>"


def _from_bytes(data: bytes) -> Model:
    return Model(Written(Container.copy_of(data, "the pickled model"), None))


def _from_path(path: str, fingerprint: str) -> Model:
    with open_file(path, hints=False) as file:
        if os.fstat(file.fileno()).st_size:
            model = Model(Written(Container.map(file, path), path))
            if model.fingerprint == fingerprint:
                return model
    raise ModelFileError(f"{path} now holds another model than the one that was pickled")
