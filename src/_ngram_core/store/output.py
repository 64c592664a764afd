"""Where a new model goes, and in what form."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import BinaryIO

from _ngram_core.formats.writers import compressing, write_arpa
from _ngram_core.runtime import options
from _ngram_core.runtime.allocator import trim_heap
from _ngram_core.runtime.errors import OptionError, ResourceError
from _ngram_core.runtime.job import UNBOUNDED, Job
from _ngram_core.runtime.memory_budget import MemoryBudget
from _ngram_core.runtime.system_limits import readable
from _ngram_core.store.atomic import replacing
from _ngram_core.store.container import Container, Written
from _ngram_core.store.layout import STORAGES
from _ngram_core.store.ngram_file import write_ngram_model
from _ngram_core.store.output_kinds import OutputKind
from _ngram_core.table.quantising import quantise
from _ngram_core.table.table import Table
from _ngram_core.text.sources import COMPRESSIONS, FilePath

ARPA_SUFFIXES = tuple(name + more for name in (".arpa", ".lm") for more in ("", *COMPRESSIONS))
# No file is smaller than this for each n-gram.
LEAST_BYTES = {"trie": 1, "index": 5, "both": 6, "arpa": 4}


def names_arpa(path: FilePath | None) -> bool:
    return path is not None and os.fspath(path).lower().endswith(ARPA_SUFFIXES)


def write_container(
    path: FilePath | None, write: Callable[[BinaryIO], None], space: MemoryBudget = UNBOUNDED
) -> Written:
    """An unusable path is refused before `write` is called."""
    with space.bounding():
        if path is None:
            return Written(Container.unsaved(write, space), None)
        with replacing(path, OutputKind.MODEL) as file:
            write(file)
    with open(os.path.realpath(path), "rb") as file:
        return Written(Container.map(file, os.fspath(path)), path)


@contextmanager
def writing_text(path: FilePath, kind: OutputKind, job: Job) -> Iterator[BinaryIO]:
    with job.memory.bounding(), replacing(path, kind) as file, compressing(file, path) as out:
        yield out


def refuse_model_name(path: FilePath) -> None:
    if names_arpa(path) or os.fspath(path).endswith(".ngf"):
        raise OptionError(f"{path} is a model's name; give the counts another")


@dataclass(frozen=True)
class Target:
    path: FilePath | None
    storage: str
    quantize: int | None = None

    def __post_init__(self) -> None:
        options.choice("storage", self.storage, STORAGES)
        if self.quantize is not None:
            options.integer("quantize", self.quantize, 4, 16)

    def _require_room(self, ngrams: int) -> None:
        """Writing takes longest, so refuse now what cannot fit."""
        if self.path is None or os.fspath(self.path).lower().endswith(COMPRESSIONS):
            return
        least = ngrams * LEAST_BYTES["arpa" if names_arpa(self.path) else self.storage]
        free = shutil.disk_usage(os.path.dirname(os.path.realpath(self.path)))
        # Some file systems report no sizes at all.
        if free.total and free.total - free.used < least:
            raise ResourceError(
                f"there is no room for {self.path}: its {ngrams:,} n-grams take at least "
                f"{readable(least)}, and {readable(free.free)} is free; use another disk"
            )

    def _finished(self, table: Table, job: Job) -> Table:
        self._require_room(sum(map(len, table.levels)))
        if job.memory.has_spilled:
            trim_heap()
        if self.quantize is None:
            return table
        table = quantise(table, int(self.quantize), job)
        # Whoever asks for both wants the smallest file.
        return table.without("counts") if self.storage == "trie" else table

    def write_arpa(self, make: Callable[[], Table], job: Job) -> Table:
        assert self.path is not None
        with writing_text(self.path, OutputKind.MODEL, job) as out:
            table = self._finished(make(), job)
            write_arpa(out, table, job)
        return table

    def write(self, make: Callable[[], Table], job: Job) -> Written:
        """A path that names an ARPA file gets one, and the model itself stays in memory."""
        if names_arpa(self.path):
            table = self.write_arpa(make, job)
            return replace(self, path=None, quantize=None).write(lambda: table, job)
        return write_container(
            self.path,
            lambda file: write_ngram_model(file, self._finished(make(), job), self.storage, job),
            job.memory,
        )
