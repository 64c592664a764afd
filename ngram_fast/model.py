"""The model that users hold: its file, and the models that are made from it."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from _ngram_core.query.description import describe, word_classes
from _ngram_core.query.frontend import adopt_hot_methods
from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import Error, ModelFileError, OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import UNK
from _ngram_core.store.container import Container, Written
from _ngram_core.text.sources import FilePath, Reader, Source, open_file
from ngram_fast.queries import Queries

if TYPE_CHECKING:
    from ngram_fast.reworking import Reworking


@adopt_hot_methods
class Model(Queries):
    """A language model, from `train` or `load`. Scores are log10. Threads may share it.

    It never changes: `resmooth`, `extend`, `prune` and `convert` return a new model, which is
    mapped from `output` if that is given.
    """

    def __init__(self, written: Written) -> None:
        if not isinstance(written, Written):
            raise TypeError("models come from ngram_fast.load(path) and ngram_fast.train(source)")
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
        """Return the integer for each entry of `distribution`, or -1 if the model lacks it."""
        columns = self._tokenizer_ids.columns()
        return np.where(columns == UNK, -1, np.arange(len(columns)))

    def info(self) -> dict[str, Any]:
        """Describe the model, in values that JSON can hold."""
        return describe(self._parts().container)

    def verify(self) -> None:
        """Check the whole file now. Otherwise each part is checked when it is used."""
        self._parts().container.verify()

    def save(self, path: FilePath) -> None:
        """Write the model file. Any file at `path` stays whole until the new one replaces it."""
        self._save(path, None, None, None, None)

    def _save(self, path: FilePath, *resources: Any) -> None:
        if self._reworking(path, *resources).save(path):
            self._path = os.path.realpath(path)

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
        self._reworking(path, threads, progress, memory, temp_dir).to_arpa(path)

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
        self._reworking(path, threads, progress, memory, temp_dir).to_counts(path)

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
        text_field: str | None = "text",
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
        **settings: Any,
    ) -> "Model":
        """Estimate again from the stored counts, at the same order or a lower one."""
        work = self._reworking(output, threads, progress, memory, temp_dir)
        target = work.target(storage, quantize)
        reader = Reader(encoding, output=output, text_field=text_field)
        return Model(work.resmooth(target, smoothing, order, cutoffs, reader, settings))

    def extend(
        self,
        source: Source,
        output: FilePath | None = None,
        *,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        threads: int | None = None,
        progress: Progress | None = None,
        memory: int | str | None = None,
        temp_dir: FilePath | None = None,
    ) -> "Model":
        """Return the model that training on its own text and on `source` would have given."""
        work = self._reworking(output, threads, progress, memory, temp_dir)
        reader = Reader(encoding, output=output, text_field=text_field)
        return Model(work.extend(work.target(None, self._bits), source, reader))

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
        work = self._reworking(output, threads, progress, memory, temp_dir)
        return Model(work.prune(work.target(storage, quantize or self._bits), threshold, size))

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
        work = self._reworking(output, threads, progress, memory, temp_dir)
        return Model(work.convert(work.target(storage, quantize)))

    def _reworking(
        self,
        output: FilePath | None,
        threads: int | None,
        progress: Progress | None,
        memory: int | str | None,
        temp_dir: FilePath | None,
    ) -> "Reworking":
        from ngram_fast.reworking import Reworking  # Slow to import, and scoring never needs it.

        job = Job.of(threads, progress, memory, temp_dir, output)
        return Reworking(self._parts().container, self._path, self.storage, output, job)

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
        container.file.check()
        if self._path is not None and container.is_stored_at(self._path):
            return _from_path, (self._path, self._fingerprint, container.is_private)
        data = bytes(container.data)
        container.file.check()
        return _from_bytes, (data,)

    def __repr__(self) -> str:
        where = f" at {self._path!r}" if self._path else ""
        return f"<Model: {self.smoothing} {self.unit} {self.order}-gram{where}>"


def _from_bytes(data: bytes) -> Model:
    return Model(Written(Container.copy_of(data, "the pickled model"), None))


def _from_path(path: str, fingerprint: str, private: bool = False) -> "Model | LostModel":
    try:
        return _reopened(path, fingerprint, private)
    except Error as error:
        import multiprocessing  # Slow to import.

        if multiprocessing.parent_process() is None:
            raise
        return LostModel(Model, f"{error}; it changed after the model was sent to this process")


def _reopened(path: str, fingerprint: str, private: bool) -> Model:
    with open_file(path, hints=False) as file:
        if os.fstat(file.fileno()).st_size:
            opened = Container.read if private else Container.map
            model = Model(Written(opened(file, path), path))
            if model.fingerprint == fingerprint:
                return model
    raise ModelFileError(f"{path} now holds another model than the one that was pickled")


@dataclass(frozen=True)
class LostModel:
    """Stands in for a model whose file went away on its way to a worker, and raises when used.

    A pool's worker that fails to unpickle its task dies unheard, and the pool waits for ever.
    """

    stands_for: type
    reason: str

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        def fail(*_: object, **__: object) -> NoReturn:
            raise ModelFileError(self.reason)

        if name.startswith("__"):
            raise AttributeError(name)
        # Unpickling a bound method looks it up, so only calling it may raise.
        return fail if callable(getattr(self.stands_for, name, None)) else fail()
