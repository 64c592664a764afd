"""Scoring a source on a cluster's workers, part by part."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from distributed import Client, Future

from _ngram_core.cluster.file_parts import FilePart, plan_parts
from _ngram_core.cluster.waiting import RETRIES, result_of, thread_total
from _ngram_core.runtime.errors import OptionError
from _ngram_core.text.sources import Reader, Source

Result = TypeVar("Result")


def on_cluster(
    client: Client,
    models: Iterable[Any],
    scorer: Any,
    source: Source,
    reader: Reader,
    work: Callable[[Any, Source, int], Iterable[Result]],
) -> Iterator[Result]:
    """Yield what `work` yields for each part, in order, with only a few parts under way."""
    threads = thread_total(client)
    if any(model.path is None or not os.path.exists(model.path) for model in models):
        raise OptionError("save the model, as .ngf, where every worker can map it at the same path")
    parts = plan_parts(source, reader, threads)
    # As a task's result it is opened once on each worker, since a model travels as its path.
    mapped = client.submit(pickle.loads, pickle.dumps(scorer), retries=RETRIES)

    def results() -> Iterator[Result]:
        running: deque[Future[list[Result]]] = deque()
        for part in parts:
            running.append(client.submit(_run, work, mapped, part, pure=False, retries=RETRIES))
            if len(running) > 2 * threads:
                yield from result_of(running.popleft())
        while running:
            yield from result_of(running.popleft())

    return results()


def _run(
    work: Callable[[Any, Source, int], Iterable[Result]], scorer: Any, part: FilePart
) -> list[Result]:
    return list(work(scorer, part.opened(), 1))
