"""Small loops over the rows of the n-gram table."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.column cimport column_of
from _ngram_core.runtime.words cimport MAX_ORDER, MISSING, word_t
from _ngram_core.table.radix_sort cimport sort_items


cdef enum:
    # Searches that advance in step, so that their cache misses overlap.
    SEARCHES = 64
    PREFETCH_DISTANCE = 24


ctypedef fused bits_t:
    uint32_t
    uint64_t


def context_rows(const uint32_t[::1] starts, size_t first, size_t stop):
    """Return the contexts of a range of rows, given where each context's rows start."""
    cdef size_t row, context = starts.base.searchsorted(np.uint32(first), "right") - 1
    cdef uint32_t[::1] contexts = np.zeros(stop - first, np.uint32)
    cdef uint32_t current = context
    # Two flat passes: a loop over each context's few rows would keep mispredicting its end.
    with nogil:
        while first < stop and starts[context + 1] < stop:
            context += 1
            contexts[starts[context] - first] = context
        for row in range(stop - first):
            current = max(current, contexts[row])
            contexts[row] = current
    return contexts.base


def gather(const bits_t[::1] values, const uint32_t[::1] rows, bits_t[::1] out):
    """out = values[rows], and MISSING for a row that `values` lacks. `out` may be `rows`."""
    cdef size_t i, size = len(rows), last = len(values) - 1
    if not len(values):
        out[:] = MISSING
        return
    with nogil:
        for i in range(size):
            prefetch(&values[min(<size_t>rows[min(i + PREFETCH_DISTANCE, size - 1)], last)])
            out[i] = values[rows[i]] if rows[i] <= last else MISSING


def find_rows(
    const uint32_t[::1] starts,
    const word_t[::1] words,
    const uint32_t[:] contexts,
    const word_t[:] targets,
):
    """Return the row in which each target follows its context, or MISSING."""
    cdef uint32_t[::1] rows = np.empty(len(targets), np.uint32)
    cdef uint32_t spans[SEARCHES]
    cdef int active[SEARCHES]
    cdef Py_ssize_t batch, first, i
    cdef int j, search, count, live, kept
    cdef uint32_t half
    with nogil:
        for batch in range((len(targets) + SEARCHES - 1) // SEARCHES):
            first = batch * SEARCHES
            count = min(len(targets) - first, <Py_ssize_t>SEARCHES)
            for i in range(first, first + count):
                if contexts[i] != MISSING:
                    prefetch(&starts[contexts[i]])
            live = 0
            for search in range(count):
                i = first + search
                rows[i] = spans[search] = 0
                if contexts[i] != MISSING:
                    rows[i] = starts[contexts[i]]
                    # Ids ascend, so no more than `target` words come before it.
                    spans[search] = min(starts[contexts[i] + 1] - rows[i], targets[i] + 1)
                if spans[search]:
                    prefetch(&words[rows[i] + spans[search] // 2])
                active[live] = search
                live += spans[search] > 1
            while live:
                kept = 0
                for j in range(live):
                    search = active[j]
                    i = first + search
                    half = spans[search] // 2
                    rows[i] += half & (-<uint32_t>(words[rows[i] + half] <= targets[i]))
                    spans[search] -= half
                    prefetch(&words[rows[i] + spans[search] // 2])
                    active[kept] = search
                    kept += spans[search] > 1
                live = kept
            for i in range(first, first + count):
                if not spans[i - first] or words[rows[i]] != targets[i]:
                    rows[i] = MISSING
    return rows.base


def sort_by_context(
    const uint32_t[::1] contexts,
    word_t[::1] words,
    uint32_t[::1] sources,
    uint32_t[::1] ends,
    uint32_t first_context,
    uint32_t first_row,
):
    """Sort in place the words of all the rows of a range of contexts; return if any is repeated.

    `sources` gets the row that each came from, and `ends` where each context's rows end.
    `sources` may be `contexts`, and `ends` starts as zeros.
    """
    cdef size_t context, row, size = len(words), start = 0
    cdef uint64_t[::1] items = np.empty(size + 1, np.uint64)
    cdef uint32_t most = 0
    cdef bint repeats = False
    with nogil:
        for row in range(size):
            ends[contexts[row] - first_context] += 1
        for context in range(<size_t>len(ends)):
            most = max(most, ends[context])
            ends[context], start = start, start + ends[context]
        for row in range(size):
            context = contexts[row] - first_context
            items[ends[context]] = (<uint64_t>words[row] << 32) | row
            ends[context] += 1
    cdef uint64_t[::1] spare = np.empty(<size_t>most + 1, np.uint64)
    with nogil:
        start = 0
        for context in range(<size_t>len(ends)):
            if ends[context] - start > 1:
                sort_items(&items[start], ends[context] - start, &spare[0])
                for row in range(start + 1, ends[context]):
                    repeats |= (items[row] >> 32) == (items[row - 1] >> 32)
            start = ends[context]
            ends[context] += first_row
        for row in range(size):
            words[row] = items[row] >> 32
            sources[row] = <uint32_t>items[row] + first_row
    return repeats


def spell_rows(list words, list starts, size_t first, size_t stop):
    """Return the word ids of a range of rows of the last order, as a matrix."""
    cdef int n, order = len(words)
    cdef word_t[:, ::1] ids = np.empty((stop - first, order), np.uint32)
    cdef const word_t* level_words[MAX_ORDER]
    cdef const uint32_t* level_starts[MAX_ORDER]
    cdef size_t rows[MAX_ORDER]
    cdef size_t row = first
    for n in range(order - 1, -1, -1):
        level_words[n] = <const word_t*>column_of(words[n]).data
        level_starts[n] = <const uint32_t*>column_of(starts[n]).data
        rows[n] = row
        row = starts[n].searchsorted(np.uint32(row), "right") - 1
    with nogil:
        for row in range(first, stop):
            rows[order - 1] = row
            for n in range(order - 1, -1, -1):
                ids[row - first, n] = level_words[n][rows[n]]
                while n and level_starts[n][rows[n - 1] + 1] <= rows[n]:
                    rows[n - 1] += 1
    return np.asarray(ids)
