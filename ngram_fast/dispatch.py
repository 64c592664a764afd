"""Scoring a source on this machine's threads, or on a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from _ngram_core.text.sources import Reader, Source


def run_anywhere(
    work: Callable[[Any, Source, int | None], Iterator[Any]],
    scorer: Any,
    models: Iterable[Any],
    source: Source,
    reader: Reader,
    threads: int | None,
    client: Any,
) -> Iterator[Any]:
    """Yield the results of `work(scorer, source, threads)`. The scorer is or holds the `models`."""
    if not reader.is_on_cluster(client):
        return work(scorer, source, threads)
    from _ngram_core.cluster.score_tasks import on_cluster  # It needs the dask extra.

    return on_cluster(client, models, scorer, source, reader, work)
