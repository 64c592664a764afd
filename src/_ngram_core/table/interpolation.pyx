"""The loop that all discounting estimators share."""

import numpy as np

from libc.math cimport M_LOG10E, log
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.base.bits cimport prefetch
from _ngram_core.base.column cimport Column, bits_at, column_of


cdef enum:
    LOOKAHEAD = 24


def counts_of_counts(counts, size_t largest):
    """Return how many rows have each count from 0 to `largest`."""
    cdef Column column = column_of(counts)
    cdef size_t row, rows = len(counts)
    # Four tallies in turn: with one, each increment would wait for the one before.
    cdef uint64_t[:, ::1] tallies = np.zeros((4, largest + 2), np.uint64)
    with nogil:
        for row in range(rows):
            tallies[row & 3, min(bits_at(column, row), largest + 1)] += 1
    return np.sum(tallies, axis=0)[:largest + 1].tolist()


def interpolate(
    const uint32_t[::1] starts,
    const uint32_t[::1] suffixes,
    counts,
    const double[::1] discounts,
    const float[::1] lower,
    float[::1] probabilities,
    float[::1] backoffs,
    size_t first_context,
    size_t stop_context,
):
    """P(w|h) = (c(h,w) - D) / c(h) + gamma(h) * P(w|h'), where gamma(h) is what D took away.

    D is `discounts[c(h,w)]`, or the last of them for a higher count. `backoffs` gets gamma(h).
    """
    cdef Column column = column_of(counts)
    cdef size_t context, row, last_row = len(suffixes) - 1
    cdef uint64_t count, highest = len(discounts) - 1
    cdef double total, taken, share, gamma
    with nogil:
        for context in range(first_context, stop_context):
            total = taken = 0
            for row in range(starts[context], starts[context + 1]):
                prefetch(&lower[suffixes[min(row + LOOKAHEAD, last_row)]])
                count = bits_at(column, row)
                total += count
                taken += discounts[min(count, highest)]
            share = 1 / total if total else 0
            gamma = taken * share if total else 1
            for row in range(starts[context], starts[context + 1]):
                count = bits_at(column, row)
                probabilities[row] = (
                    (count - discounts[min(count, highest)]) * share + gamma * lower[suffixes[row]]
                )
            backoffs[context] = gamma


def to_log10(float[::1] values):
    cdef Py_ssize_t row
    with nogil:
        for row in range(len(values)):
            values[row] = log(values[row]) * M_LOG10E


def mark_contexts(const uint32_t[::1] starts, float[::1] backoffs):
    """Make a back-off of zero -0.0 where some word follows, so that +0.0 means a dead end."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(len(backoffs)):
            if backoffs[row] == 0:
                backoffs[row] = -0.0 if starts[row + 1] > starts[row] else 0.0
