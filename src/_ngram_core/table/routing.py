"""Turning random access to a large column into one pass over it.

The column is cut into windows, and the rows that use it are sorted by the window that they touch.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from _ngram_core.runtime.arrays import U8, U32, AnyArray
from _ngram_core.runtime.job import Job
from _ngram_core.table import routing_loops as loops

MOST_WINDOWS = 256
# Gives some columns' values for a span of rows.
ColumnsOf = Callable[[slice], Sequence[AnyArray]]


def as_bits(values: AnyArray) -> AnyArray:
    return values.view(f"u{values.itemsize}")


class Routing:
    """The rows of `spans`, sorted by window. Within a window they keep their order."""

    def __init__(self, spans: list[slice], windows_of: Callable[[slice], U8], job: Job) -> None:
        self.spans, self._job = spans, job
        self._windows = np.empty(spans[-1].stop if spans else 0, np.uint8)

        def count(span: slice) -> AnyArray:
            self._windows[span] = windows_of(span)
            return loops.window_sizes(self._windows[span])

        sizes = np.array(job.map(count, spans), np.uint64).reshape(-1, MOST_WINDOWS)
        ends = sizes.sum(axis=0).cumsum()
        cursors = ends - sizes[::-1].cumsum(axis=0)[::-1]
        self._cursors = {span.start: row for span, row in zip(spans, cursors, strict=True)}
        # Where each window's rows lie in the columns that `send` gives.
        self.windows = [slice(*bounds) for bounds in pairwise([0, *ends.tolist()])]

    @classmethod
    def by_keys(
        cls, spans: list[slice], keys_of: Callable[[slice], U32], cuts: U32, job: Job
    ) -> "Routing":
        """Window i + 1 starts at the key cuts[i]."""

        def windows_of(span: slice) -> U8:
            windows = np.zeros(span.stop - span.start, np.uint8)
            if len(cuts):
                loops.find_windows(keys_of(span), cuts, windows)
            return windows

        return cls(spans, windows_of, job)

    def send(self, columns_of: ColumnsOf, dtypes: Sequence[np.dtype | type]) -> list[AnyArray]:
        sent = [np.empty(len(self._windows), dtype) for dtype in dtypes]

        def send(span: slice) -> None:
            for values, target in zip(columns_of(span), sent, strict=True):
                cursors = self._cursors[span.start]
                loops.send(self._windows[span], cursors, as_bits(values), as_bits(target))

        self._job.map(send, self.spans)
        return sent

    def bring_back(self, sent: AnyArray, span: slice, out: AnyArray) -> None:
        """Write to `out` what `sent` has for the rows of one of the spans."""
        cursors = self._cursors[span.start]
        loops.bring_back(self._windows[span], cursors, as_bits(sent), as_bits(out))
