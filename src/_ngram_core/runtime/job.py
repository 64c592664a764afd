"""Threads, progress and memory for long calls."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from _ngram_core.runtime import options
from _ngram_core.runtime.memory_budget import MemoryBudget, callers_memory
from _ngram_core.runtime.notices import THREAD_STARTED_FROM, CallSite, call_site
from _ngram_core.runtime.system_limits import (
    budget,
    free_address_space,
    naming_shortage,
    usable_cores,
)

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the stage's name, how much of it is done, and its size if that is known.
Progress = Callable[[str, int, int | None], None]

Folder = str | os.PathLike[str]

UNBOUNDED = MemoryBudget(2**62, None)
ROWS_PER_TASK = 1 << 19
# Enough for the temporaries of the tasks that one thread keeps under way.
MEMORY_PER_THREAD = 128 << 20


def thread_count(threads: int | None) -> int:
    wanted = usable_cores() if threads is None else options.integer("threads", threads, 1)
    # The C library ends the process if a new thread finds no room for its own variables.
    if wanted > 1 and (room := free_address_space()) is not None:
        return min(wanted, max(room // MEMORY_PER_THREAD, 1))
    return wanted


def slices(size: int, step: int | None = None) -> list[slice]:
    """Cut `size` rows into spans, each of which is one task for a thread."""
    step = step or ROWS_PER_TASK
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


@dataclass(frozen=True)
class Job:
    """What one long call may use: its threads, its progress callback and its memory budget.

    No thread outlives the call that started it, so forking between calls is safe.
    """

    threads: int = 1
    progress: Progress | None = None
    memory: MemoryBudget = UNBOUNDED

    @classmethod
    def of(
        cls,
        threads: int | None,
        progress: Progress | None,
        memory: int | str | None,
        temp_dir: Folder | None,
        output: Folder | None,
    ) -> "Job":
        """Return a job that builds a model.

        Scratch files go beside the output by default, because /tmp is often held in memory.
        """
        beside = None if output is None else os.path.dirname(os.path.realpath(output))
        memory_budget = MemoryBudget(budget(memory), temp_dir or beside)
        if temp_dir is not None:
            memory_budget.new_file().close()
        most_threads = max(memory_budget.budget // MEMORY_PER_THREAD, 2)
        return cls(min(thread_count(threads), most_threads), progress, memory_budget)

    def quietly(self) -> "Job":
        return replace(self, progress=None)

    def report(self, stage: str, done: int, total: int | None) -> None:
        if self.progress:
            with callers_memory():
                self.progress(stage, done, total)

    def stream(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield each item's result in order, reading only a few items ahead."""
        # Asked again, since the job may have filled the address space after it began.
        if (threads := thread_count(self.threads)) == 1:
            yield from map(task, items)
            return
        from concurrent.futures import Future, ThreadPoolExecutor  # Slow to import.

        running: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(threads, initializer=self._start_thread, initargs=(call_site(),))
        try:
            for item in items:
                with naming_shortage():
                    running.append(pool.submit(task, item))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _start_thread(self, site: CallSite) -> None:
        THREAD_STARTED_FROM.set(site)
        self.memory.serve_thread()

    def map(self, task: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        return list(self.stream(task, items) if len(items) > 1 else map(task, items))
