"""The end of every pipeline: where a new model goes, and in what form.

    with Output(path, job) as out:
        out.write(estimation.apply(count_ngrams(read_corpus(source, ...), order, job), job))
    written = out.open_model()

Entering the block refuses a path that cannot be used, so that happens before any text is read.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Self

from _ngram_core.formats.writers import compressing, write_arpa
from _ngram_core.runtime import options
from _ngram_core.runtime.allocator import trim_heap
from _ngram_core.runtime.errors import OptionError, ResourceError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.system_limits import readable
from _ngram_core.store.atomic import OutputKind, replacing
from _ngram_core.store.container import Container, Written
from _ngram_core.store.header import STORAGES
from _ngram_core.store.ngram_file import write_ngram_model
from _ngram_core.table.quantising import quantise
from _ngram_core.table.table import Table
from _ngram_core.text.sources import COMPRESSIONS, FilePath

ARPA_SUFFIXES = tuple(name + more for name in (".arpa", ".lm") for more in ("", *COMPRESSIONS))
# No file is smaller than this for each n-gram.
LEAST_BYTES = {"trie": 1, "index": 5, "both": 6, "arpa": 4}
# A model without a path stays in memory if it takes at most this share of the budget.
UNSAVED_SHARE = 1 / 8


def names_arpa(path: FilePath | None) -> bool:
    return path is not None and os.fspath(path).lower().endswith(ARPA_SUFFIXES)


@contextmanager
def writing_text(path: FilePath, kind: OutputKind, job: Job) -> Iterator[BinaryIO]:
    """Yield a file for ARPA or counts, which is compressed as the path's suffix says."""
    with job.memory.bounding(), replacing(path, kind) as file, compressing(file, path) as out:
        yield out


def refuse_model_name(path: FilePath) -> None:
    if names_arpa(path) or os.fspath(path).endswith(".ngf"):
        raise OptionError(f"{path} is a model's name; give the counts another")


class Output:
    """A model file being written. It replaces `path` only if the block ends without an error.

    The block runs within the job's memory budget. Without a path the model is kept in memory. A
    path that names an ARPA file gets one, and with `arpa` any path does.
    """

    # For what is not one n-gram table, such as a mixture.
    file: BinaryIO

    def __init__(
        self,
        path: FilePath | None,
        job: Job,
        storage: str = "both",
        quantize: int | None = None,
        *,
        arpa: bool = False,
    ) -> None:
        self.path, self.job = path, job
        self._storage = options.choice("storage", storage, STORAGES)
        self._bits = None if quantize is None else options.integer("quantize", quantize, 4, 16)
        self._is_arpa = arpa or names_arpa(path)

    def __enter__(self) -> Self:
        self._opened = self._open_file()
        self.file = self._opened.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._opened.__exit__(*error)

    @contextmanager
    def _open_file(self) -> Iterator[BinaryIO]:
        memory = self.job.memory
        if self.path is None:
            most_in_memory = int(memory.budget * UNSAVED_SHARE)
            with memory.bounding(), memory.spooled_file(most_in_memory) as file:
                yield file
                self._unsaved = Container.unsaved(file, most_in_memory)
        elif self._is_arpa:
            with writing_text(self.path, OutputKind.MODEL, self.job) as file:
                yield file
        else:
            with memory.bounding(), replacing(self.path, OutputKind.MODEL) as file:
                yield file

    def write(self, table: Table) -> list[int]:
        """Write a smoothed table, and return how many n-grams each order has.

        This uses the table up. Keep no name for it or for what it was made from, so that its
        levels are freed as they are written.
        """
        ngrams = [len(level) for level in table.levels]
        self._require_room(sum(ngrams))
        if self.job.memory.has_spilled:
            trim_heap()
        if self._bits is not None:
            table = quantise(table, self._bits, self.job)
            if self._storage == "trie":
                # Whoever asks for both wants the smallest file.
                table = table.without("counts")
        if self._is_arpa:
            write_arpa(self.file, table, self.job)
            self._exported = table
        else:
            write_ngram_model(self.file, table, self._storage, self.job)
        return ngrams

    def open_model(self) -> Written:
        """Open what the block wrote. ARPA cannot be mapped, so its model is made in memory."""
        if self.path is None:
            return Written(self._unsaved, None)
        if self._is_arpa:
            with Output(None, self.job, self._storage) as in_memory:
                in_memory.write(self._exported)
            return in_memory.open_model()
        with open(os.path.realpath(self.path), "rb") as file:
            return Written(Container.map(file, os.fspath(self.path)), self.path)

    def _require_room(self, ngrams: int) -> None:
        """Writing takes longest, so refuse now what cannot fit."""
        if self.path is None or os.fspath(self.path).lower().endswith(COMPRESSIONS):
            return
        least = ngrams * LEAST_BYTES["arpa" if self._is_arpa else self._storage]
        free = shutil.disk_usage(os.path.dirname(os.path.realpath(self.path)))
        # Some file systems report no sizes at all.
        if free.total and free.total - free.used < least:
            raise ResourceError(
                f"there is no room for {self.path}: its {ngrams:,} n-grams take at least "
                f"{readable(least)}, and {readable(free.free)} is free; use another disk"
            )
