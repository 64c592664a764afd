"""Threads and progress for long calls."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import TypeVar

from ngram_fast import options

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the stage's name, how much of it is done, and its size if that is known.
Progress = Callable[[str, int, int | None], None]

ROWS_PER_TASK = 1 << 19


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return options.integer("threads", threads, 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def slices(size: int, step: int = ROWS_PER_TASK) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


@dataclass(frozen=True)
class Job:
    """No thread outlives the call that started it, so forking between calls is safe."""

    threads: int = 1
    progress: Progress | None = None

    def report(self, stage: str, done: int, total: int | None) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def stream(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield each item's result in order, reading only a few items ahead."""
        if self.threads == 1:
            yield from map(task, items)
            return
        running: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(self.threads)
        try:
            for item in items:
                running.append(pool.submit(task, item))
                if len(running) > 2 * self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def run(self, task: Callable[[Item], object], items: list[Item]) -> None:
        deque(self.stream(task, items) if len(items) > 1 else map(task, items), maxlen=0)

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
        """Yield the items, none of them None, while another thread makes the next."""
        if self.threads == 1:
            yield from items
            return
        with ThreadPoolExecutor(1) as pool:
            upcoming = pool.submit(next, items, None)
            while (item := upcoming.result()) is not None:
                upcoming = pool.submit(next, items, None)
                yield item

    @contextmanager
    def beside(self, steps: Iterable[object]) -> Iterator[None]:
        """Work through `steps` while the block runs, and give them up if it fails."""
        if self.threads == 1:
            yield
            deque(steps, maxlen=0)
            return
        wanted = True
        with ThreadPoolExecutor(1) as pool:
            finished = pool.submit(deque, takewhile(lambda _: wanted, steps), 0)
            try:
                yield
                finished.result()
            finally:
                wanted = False
