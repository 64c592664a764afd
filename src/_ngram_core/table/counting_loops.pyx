"""Counting by refinement: positions sorted by their n-gram are split by the word that follows.

An occurrence is 64 bits: its position in the corpus in the lower half, and a sort key in the upper.
The key is the row of the n-gram that starts one position later. Within a context that sorts by the
last word, and it is also the suffix that smoothing needs.
"""

import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.words cimport EOS, word_t
from _ngram_core.table.radix_sort cimport sort_items


cdef enum:
    # How many items ahead a loop prefetches.
    PREFETCH_DISTANCE = 24


ctypedef fused count_t:
    uint32_t
    uint64_t


def tally(const uint32_t[::1] rows, count_t[::1] counts):
    """Add one to `counts` at each of `rows`."""
    cdef Py_ssize_t i, size = len(rows)
    with nogil:
        for i in range(size):
            prefetch(&counts[rows[min(i + PREFETCH_DISTANCE, size - 1)]])
            counts[rows[i]] += 1


def group_by_word(
    const word_t[::1] ids, size_t start, size_t stop, uint32_t[::1] cursors, uint64_t[::1] out
):
    """File each position that a word can follow under its word."""
    cdef size_t position
    with nogil:
        for position in range(start, stop):
            if ids[position] != EOS:
                out[cursors[ids[position]]] = position
                cursors[ids[position]] += 1


@cython.final
cdef class Occurrences:
    """The occurrences of all n-grams that start with a range of words: one thread's task.

    For each order, every instance must `sort` before any may `emit`.
    """

    cdef uint64_t[::1] occurrences
    cdef size_t size
    # Their rows in the last order that is complete.
    cdef size_t first_row, stop_row

    def __cinit__(self, uint64_t[::1] occurrences, size_t first_word, size_t stop_word):
        self.occurrences = occurrences
        self.size = len(occurrences)
        self.first_row = first_word
        self.stop_row = stop_word

    def sort(
        self,
        const uint32_t[::1] row_at,
        const word_t[::1] context_words,
        const uint32_t[::1] context_counts,
        uint32_t[::1] successors,
    ):
        """Sort each context's occurrences and write how many different words follow it."""
        cdef uint64_t[::1] items = self.occurrences
        cdef uint64_t[::1] spare = np.empty(self.size, np.uint64)
        cdef size_t i, context, count, start = 0
        cdef uint32_t position, distinct
        with nogil:
            for i in range(self.size):
                prefetch(&row_at[<uint32_t>items[min(i + PREFETCH_DISTANCE, self.size - 1)] + 1])
                position = <uint32_t>items[i]
                items[i] = (<uint64_t>row_at[position + 1] << 32) | position
            for context in range(self.first_row, self.stop_row):
                count = 0 if context_words[context] == EOS else context_counts[context]
                distinct = count > 0
                if count > 1:
                    sort_items(&items[start], count, &spare[0])
                    for i in range(start + 1, start + count):
                        distinct += (items[i] >> 32) != (items[i - 1] >> 32)
                successors[context] = distinct
                start += count

    def emit(
        self,
        uint32_t[::1] row_at,
        const word_t[::1] context_words,
        const uint32_t[::1] context_counts,
        const uint32_t[::1] starts,
        word_t[::1] words,
        uint32_t[::1] suffixes,
        uint32_t[::1] counts,
        bint last_order,
    ):
        """Write the next order's rows. `counts` starts as zeros."""
        cdef uint64_t[::1] items = self.occurrences
        cdef size_t i, kept = 0, context = self.first_row, left = 0
        cdef size_t row = <size_t>starts[self.first_row] - 1
        cdef uint64_t ahead, suffix, previous = 0
        cdef word_t word
        with nogil:
            for i in range(self.size):
                ahead = items[min(i + PREFETCH_DISTANCE, self.size - 1)]
                prefetch(&context_words[ahead >> 32])
                while left == 0:
                    left = 0 if context_words[context] == EOS else context_counts[context]
                    context += 1
                    previous = ~0ULL
                left -= 1
                suffix = items[i] >> 32
                row += suffix != previous
                previous = suffix
                word = context_words[suffix]
                words[row] = word
                suffixes[row] = suffix
                counts[row] += 1
                if not last_order:
                    prefetch(&row_at[<uint32_t>ahead])
                    row_at[<uint32_t>items[i]] = row
                    items[kept] = items[i]
                    kept += word != EOS
        self.size = kept
        self.first_row, self.stop_row = starts[self.first_row], starts[self.stop_row]
