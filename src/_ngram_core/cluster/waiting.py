"""Waiting for the workers' results, as long as there are workers."""

import time
from typing import TypeVar

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future

from _ngram_core.runtime.errors import ResourceError
from _ngram_core.runtime.notices import warn

Result = TypeVar("Result")
# A store may refuse a request now and then, so a task that fails is run again this many times.
RETRIES = 3
POLL_SECONDS = 2
# Dask's own setting for how long to wait for the other side of a connection.
PATIENCE_SETTING = "distributed.comm.timeouts.connect"


def thread_total(client: Client) -> int:
    if not isinstance(client, Client):
        raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
    # A cluster that scales on demand may have no worker yet.
    return max(sum(client.nthreads().values()), 1)


def result_of(future: "Future[Result]") -> Result:
    """Dask itself would wait for a worker for ever, and say nothing."""
    client: Client = future.client
    patience = parse_timedelta(dask.config.get(PATIENCE_SETTING))
    deadline = None
    while not _finishes_soon(future):
        if client.nthreads() or _has_asked_for_workers(client):
            deadline = None
        elif deadline is None:
            deadline = time.monotonic() + patience
            warn(f"{_no_workers(client)}; waiting {patience:g} s for one", UserWarning)
        elif time.monotonic() > deadline:
            raise ResourceError(f"{_no_workers(client)}; start some with `dask worker ADDRESS`")
    return future.result()


def _finishes_soon(future: "Future[Result]") -> bool:
    try:
        # Unlike `result`, this waits without fetching anything.
        future.exception(POLL_SECONDS)
    except TimeoutError:
        return False
    return True


def _has_asked_for_workers(client: Client) -> bool:
    """A cluster that the client manages may wait hours for its workers in a job queue."""
    return bool(getattr(client.cluster, "plan", None))


def _no_workers(client: Client) -> str:
    return f"the scheduler at {client.scheduler_info()['address']} has no workers"
