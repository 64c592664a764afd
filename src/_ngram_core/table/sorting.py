"""Sorting n-grams, given as context rows and last words, window by window."""

from itertools import pairwise

import numpy as np

from _ngram_core.runtime.arrays import U32, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.table.columns import taken
from _ngram_core.table.routing import MOST_WINDOWS, Routing
from _ngram_core.table.row_loops import sort_by_context
from _ngram_core.table.table import check_size

# About so many rows are sorted within the processor's cache.
ROWS_PER_WINDOW = 1 << 17
SAMPLES_PER_WINDOW = 64
SORTING_BYTES_PER_ROW = 16


class Sorting:
    """Sorts n-grams, and remembers the order so that their values can follow.

    `starts` and `words` are those of a level, except that an n-gram may be repeated.
    """

    def __init__(self, contexts: U32, words: U32, context_count: int, job: Job) -> None:
        check_size(len(words))
        self._job = job
        cuts = _even_cuts(contexts, job)
        self._routing = Routing.by_keys(slices(len(words)), contexts.__getitem__, cuts, job)
        # The sent contexts give way to each row's place among the sent ones.
        self._places, self.words = self._routing.send(
            lambda span: [contexts[span], words[span]], [np.uint32, np.uint32]
        )
        self.starts: U32 = np.zeros(context_count + 1, np.uint32)

        def sort(window: tuple[slice, tuple[int, int]]) -> bool:
            rows, (first, stop) = window
            places, ends = self._places[rows], self.starts[first + 1 : stop + 1]
            return sort_by_context(places, self.words[rows], places, ends, first, rows.start)

        bounds = pairwise([0, *cuts.tolist(), context_count])
        self.has_repeats = any(
            job.map(sort, list(zip(self._routing.windows, bounds, strict=False)))
        )

    def sorted(self, values: AnyArray) -> AnyArray:
        """Put values that came with the n-grams in their sorted order."""
        (sent,) = self._routing.send(lambda span: [values[span]], [values.dtype])
        self._job.map(
            lambda rows: sent.__setitem__(rows, taken(sent, self._places[rows])), self._windows()
        )
        return sent

    def ranks(self) -> U32:
        """Return where each n-gram that was given stands once sorted."""
        sent, ranks = np.empty_like(self._places), np.empty_like(self._places)
        for span in slices(len(sent)):
            sent[self._places[span]] = np.arange(span.start, span.stop)
        routing = self._routing
        self._job.map(lambda span: routing.bring_back(sent, span, ranks[span]), routing.spans)
        return ranks

    def _windows(self) -> list[slice]:
        return [rows for rows in self._routing.windows if rows.start < rows.stop]


def _even_cuts(contexts: U32, job: Job) -> U32:
    # On disk, each window that is being filled holds some pages, so there are fewer.
    rows = job.memory.window // SORTING_BYTES_PER_ROW if job.memory.has_spilled else ROWS_PER_WINDOW
    windows = min(len(contexts) // rows + 1, MOST_WINDOWS)
    sample = np.sort(contexts[:: len(contexts) // (windows * SAMPLES_PER_WINDOW) + 1])
    return np.unique(sample[np.arange(1, windows) * len(sample) // windows])
