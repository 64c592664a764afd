"""Where a job's columns go: into memory while there is room, and then into mapped files."""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from io import BufferedRandom
from typing import BinaryIO, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from _ngram_core.runtime.allocator import Allocator, switch_allocator, trim_heap
from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import OptionError, ResourceError, no_room
from _ngram_core.runtime.system_limits import naming_shortage, readable

Item = TypeVar("Item")

# Arrays of fewer bytes always stay in memory.
LEAST_SPILLED = 1 << 18
# How much of the budget may be in use once an array is added. The shorter its likely life, the
# more: a task's temporaries, a stage's working memory of up to a window, and columns.
TASK_SHARE, WORKING_SHARE, COLUMNS_SHARE = 0.75, 0.6, 0.45
TASK_BYTES, WINDOW_SHARE = 6 << 20, 1 / 16
# Once columns are on disk, the page cache needs the room more than other columns do.
SPILLED_SHARE = 0.2
VOCABULARY_SHARE = 0.7
# The hash table of words as it doubles, and their ranking.
BYTES_PER_WORD = 150

# While a job's allocator is in charge, the one that numpy had before.
_CALLERS_ALLOCATOR: ContextVar[object] = ContextVar("callers_allocator", default=None)


@contextmanager
def callers_memory() -> Iterator[None]:
    """Run the caller's code, such as a callback, so that its arrays are ordinary ones.

    In a scratch file they would be shared with forked processes, and fill the disk after the job.
    """
    if (callers := _CALLERS_ALLOCATOR.get()) is None:
        yield
        return
    token, ours = _CALLERS_ALLOCATOR.set(None), switch_allocator(callers)
    try:
        yield
    finally:
        switch_allocator(ours)
        _CALLERS_ALLOCATOR.reset(token)


def in_callers_memory(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items of a source, making each within `callers_memory`."""
    with callers_memory():
        iterator = iter(items)
    while True:
        with callers_memory():
            try:
                item = next(iterator)
            except StopIteration:
                return
        yield item


def with_huge_pages(memory: mmap.mmap) -> mmap.mmap:
    """Ask for huge pages, which avoid most page faults and most TLB misses in random look-ups."""
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memory


class MemoryBudget:
    """Keeps a job within so many bytes of memory, by spilling large arrays to scratch files.

    The files have no names, so nothing is left of them however the job ends.
    """

    def __init__(self, budget: int, folder: str | os.PathLike[str] | None) -> None:
        self.budget = budget
        # The size of a window: the most bytes of a spilled column that are used at random.
        self.window = int(budget * WINDOW_SHARE)
        self.has_spilled = False
        self._folder = None if folder is None else os.fspath(folder)
        self._vocabulary_bytes = 0
        self._allocator = Allocator(self._place, LEAST_SPILLED)

    def serve_thread(self) -> None:
        """Take over a thread that the job has started, for the rest of its life."""
        _CALLERS_ALLOCATOR.set(self._allocator.install())

    @contextmanager
    def bounding(self) -> Iterator[None]:
        """Put the numpy arrays that the block makes on the budget, except in `callers_memory`."""
        previous = self._allocator.install()
        token = _CALLERS_ALLOCATOR.set(_CALLERS_ALLOCATOR.get() or previous)
        with naming_shortage():
            try:
                yield
            except MemoryError as error:
                failure, self._allocator.failure = self._allocator.failure, None
                raise failure or error from None
            finally:
                _CALLERS_ALLOCATOR.reset(token)
                switch_allocator(previous)

    def has_room(self, size: int, share: float | None = None) -> bool:
        share = share or (SPILLED_SHARE if self.has_spilled else COLUMNS_SHARE)
        return self._allocator.in_memory + self._vocabulary_bytes + size <= share * self.budget

    def hold_vocabulary(self, words: int, text_bytes: int) -> None:
        """Set memory aside for the words, which are hashed while text is read. 0 gives it back."""
        self._vocabulary_bytes = self.admit_vocabulary(words, text_bytes)

    def admit_vocabulary(self, words: int, text_bytes: int = 0) -> int:
        """Return the memory that so many words take, if they fit."""
        if (size := words * BYTES_PER_WORD + 2 * text_bytes) > VOCABULARY_SHARE * self.budget:
            raise ResourceError(
                f"{words:,} different words do not fit in {readable(self.budget)}; "
                "raise memory= (--memory), or normalise the text"
            )
        return size

    def new_file(self) -> BufferedRandom:
        try:
            return tempfile.TemporaryFile(prefix=".ngram-fast-", dir=self._folder)
        except OSError as error:
            raise OptionError(
                f"cannot make scratch files in {self._where()}: {error.strerror}"
            ) from None

    @contextmanager
    def spooled_file(self, most_in_memory: int) -> Iterator[BinaryIO]:
        with (
            self._needing_room(),
            tempfile.SpooledTemporaryFile(most_in_memory, dir=self._folder) as file,
        ):
            yield cast(BinaryIO, file)

    def spilling(self) -> AbstractContextManager[None]:
        self.has_spilled = True
        return self._needing_room()

    def _needing_room(self) -> AbstractContextManager[None]:
        return no_room(f"scratch files in {self._where()}")

    def _where(self) -> str:
        return f"{self._folder or tempfile.gettempdir()} (temp_dir=, --temp-dir)"

    def _place(self, size: int) -> mmap.mmap | None:
        """Return a scratch file for a new array, or None if it may stay in memory."""
        is_of_a_task = size <= min(TASK_BYTES, self.window)
        share = TASK_SHARE if is_of_a_task else WORKING_SHARE if size <= self.window else None
        if self.has_room(size, share):
            return None
        trim_heap()
        with self.new_file() as file, self.spilling():
            # Finding the disk full on a write through the mapping would kill the process.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, size)
            else:
                file.writelines(bytes(LEAST_SPILLED) for _ in range(0, size, LEAST_SPILLED))
                file.flush()
            return with_huge_pages(mmap.mmap(file.fileno(), size))


class GrowingColumn:
    """A column that grows at its end, and spills when memory runs short.

    It keeps the arrays that it is given, so they must not be changed afterwards.
    """

    def __init__(self, dtype: DTypeLike, memory: MemoryBudget) -> None:
        self._dtype, self._memory = np.dtype(dtype), memory
        self._pieces: list[AnyArray] = []
        self._file: BufferedRandom | None = None
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def append(self, values: AnyArray) -> None:
        # A view would keep more alive, and only arrays that own their memory are counted.
        self._pieces.append(np.require(values, self._dtype, ["C"] if self._file else ["C", "O"]))
        self._size += values.size
        # There must be room to join the pieces as well.
        if self._file or not self._memory.has_room(self._size * self._dtype.itemsize):
            if is_moving := self._file is None:
                self._file = self._memory.new_file()
                self._close = weakref.finalize(self, self._file.raw.close)
            with self._memory.spilling():
                while self._pieces:
                    self._file.write(self._pieces.pop(0).data)
                self._file.flush()
            if is_moving:
                trim_heap()

    def pieces(self) -> list[AnyArray]:
        """Finish the column, and return it flat, in pieces that split no appended array."""
        pieces, self._pieces = [piece.reshape(-1) for piece in self._pieces], []
        if self._file:
            if self._size:
                mapped = with_huge_pages(mmap.mmap(self._file.fileno(), 0))
                pieces = [np.frombuffer(mapped, self._dtype)]
            self._close()
        return pieces

    def whole(self) -> AnyArray:
        pieces = self.pieces()
        if len(pieces) == 1:
            return pieces[0]
        column, stop = np.empty(self._size, self._dtype), self._size
        while pieces:
            stop -= len(piece := pieces.pop())
            column[stop : stop + len(piece)] = piece
        return column
