"""Small loops over the rows of the n-gram table."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.base.bits cimport prefetch
from _ngram_core.base.column cimport column_of
from _ngram_core.base.words cimport MAX_ORDER, MISSING, word_t
from _ngram_core.table.sorting cimport sort_items


cdef enum:
    # Searches that advance in step, so that their cache misses overlap.
    SEARCHES = 64


def context_rows(const uint32_t[::1] starts):
    """Return each row's context, given where each context's rows start."""
    cdef Py_ssize_t context, row, count = len(starts) - 1
    cdef uint32_t[::1] contexts = np.zeros(<size_t>starts[count] + 1, np.uint32)
    cdef uint32_t current = 0
    # Two flat passes: a loop over each context's few rows would keep mispredicting its end.
    with nogil:
        for context in range(count):
            contexts[starts[context]] = context
        for row in range(starts[count]):
            current = max(current, contexts[row])
            contexts[row] = current
    return np.asarray(contexts)[:starts[count]]


def gather(const uint32_t[::1] values, const uint32_t[::1] rows, uint32_t[::1] out):
    """out = values[rows], and MISSING for a row that `values` lacks. `out` may be `rows`."""
    cdef size_t i, size = len(rows), last = len(values) - 1
    if not len(values):
        out[:] = MISSING
        return
    with nogil:
        for i in range(size):
            prefetch(&values[min(<size_t>rows[min(i + 24, size - 1)], last)])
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
    cdef int j, lane, count, live, kept
    cdef uint32_t half
    with nogil:
        for batch in range((len(targets) + SEARCHES - 1) // SEARCHES):
            first = batch * SEARCHES
            count = min(len(targets) - first, <Py_ssize_t>SEARCHES)
            for i in range(first, first + count):
                if contexts[i] != MISSING:
                    prefetch(&starts[contexts[i]])
            live = 0
            for lane in range(count):
                i = first + lane
                rows[i] = spans[lane] = 0
                if contexts[i] != MISSING:
                    rows[i] = starts[contexts[i]]
                    # Ids ascend, so no more than `target` words come before it.
                    spans[lane] = min(starts[contexts[i] + 1] - rows[i], targets[i] + 1)
                if spans[lane]:
                    prefetch(&words[rows[i] + spans[lane] // 2])
                active[live] = lane
                live += spans[lane] > 1
            while live:
                kept = 0
                for j in range(live):
                    lane = active[j]
                    i = first + lane
                    half = spans[lane] // 2
                    rows[i] += half & -<uint32_t>(words[rows[i] + half] <= targets[i])
                    spans[lane] -= half
                    prefetch(&words[rows[i] + spans[lane] // 2])
                    active[kept] = lane
                    kept += spans[lane] > 1
                live = kept
            for i in range(first, first + count):
                if not spans[i - first] or words[rows[i]] != targets[i]:
                    rows[i] = MISSING
    return np.asarray(rows)


def file_by_context(
    const uint32_t[::1] contexts, const word_t[::1] words, uint32_t[::1] cursors,
    uint64_t[::1] items, uint32_t first_context, uint32_t stop_context,
):
    """File the rows of a range of contexts, each as its word above its number."""
    cdef uint32_t batch[SEARCHES + 1]
    cdef uint32_t places[SEARCHES]
    cdef size_t j, count, row = 0, size = len(words)
    with nogil:
        while row < size:
            count = 0
            while row < size and count < SEARCHES:
                batch[count] = row
                count += contexts[row] - first_context < stop_context - first_context
                row += 1
            for j in range(count):
                prefetch(&cursors[contexts[batch[j]]])
            for j in range(count):
                places[j] = cursors[contexts[batch[j]]]
                cursors[contexts[batch[j]]] += 1
                prefetch(&items[places[j]])
            for j in range(count):
                items[places[j]] = <uint64_t>words[batch[j]] << 32 | batch[j]


def sort_contexts(
    const uint32_t[::1] starts, uint64_t[::1] items, word_t[::1] words, uint32_t[::1] sources
):
    """Sort each context's items, and split them into words and the rows that they came from."""
    cdef Py_ssize_t context, last = len(starts) - 1
    cdef uint64_t[::1] spare = np.empty(starts[last] - starts[0] + 1, np.uint64)
    cdef size_t row
    with nogil:
        for context in range(last):
            if starts[context + 1] - starts[context] > 1:
                sort_items(
                    &items[starts[context]], starts[context + 1] - starts[context], &spare[0]
                )
        for row in range(starts[0], starts[last]):
            words[row] = items[row] >> 32
            sources[row] = <uint32_t>items[row]


def spell_rows(list words, list starts, size_t first, size_t stop):
    """Return the word ids of a range of rows of the last order, one n-gram a line."""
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
