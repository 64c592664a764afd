"""The loops that the estimators share."""

import numpy as np

from libc.math cimport M_LN10, M_LOG10E, exp, log
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.column cimport Column, bits_at, column_of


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
    counts,
    missing,
    bint mixes,
    float[::1] probabilities,
    float[::1] gammas,
    size_t first_context,
    size_t stop_context,
    *,
    const double[::1] discounts,
    double weight,
    double per_type,
    double reserve,
):
    """The loop behind `Discounting`, which explains the formula.

    If it `mixes`, `probabilities` starts with those of the rows' suffixes.
    `missing`, if not None, is how often each context was followed by words that it does not list.
    """
    cdef Column column = column_of(counts), unlisted = column_of(missing)
    cdef size_t context, row
    cdef uint64_t count, highest = len(discounts) - 1
    cdef double total, taken, extra, share, gamma
    with nogil:
        for context in range(first_context, stop_context):
            total = taken = bits_at(unlisted, context)
            extra = 0
            for row in range(starts[context], starts[context + 1]):
                count = bits_at(column, row)
                total += count
                taken += discounts[min(count, highest)]
                extra += per_type if count else 0
            extra += 0 if taken else reserve
            share = weight / (total + extra) if total else 0
            gamma = 1 - weight + (taken + extra) * share if total else 1
            for row in range(starts[context], starts[context + 1]):
                count = bits_at(column, row)
                probabilities[row] = (count - discounts[min(count, highest)]) * share + (
                    gamma * probabilities[row] if mixes else 0
                )
            gammas[context] = gamma


def normalise(
    const uint32_t[::1] starts,
    const float[::1] leftovers,
    float[::1] logprobs,
    double[::1] probabilities,
    double[::1] masses,
    float[::1] backoffs,
    size_t first_context,
    size_t stop_context,
):
    """Give each context the back-off that spreads what its rows leave over the other words.

    `masses` gets each context's total as it is stored. Subtracting from that, not from 1, keeps
    the result right when the other words have almost nothing. It and `probabilities` start with
    the values of the suffixes.
    """
    cdef size_t context, row
    cdef double listed, others, leftover, scale
    with nogil:
        for context in range(first_context, stop_context):
            listed = 0
            others = masses[context]
            for row in range(starts[context], starts[context + 1]):
                others -= probabilities[row]
                probabilities[row] = exp(logprobs[row] * M_LN10)
                listed += probabilities[row]
            backoffs[context] = 0
            masses[context] = others
            if not listed:
                continue
            leftover = max(1 - listed, 1e-12) if leftovers is None else leftovers[context]
            if others < 1e-13 or listed > 1 + 1e-6:
                scale = log(listed) * M_LOG10E
                listed = 0
                for row in range(starts[context], starts[context + 1]):
                    logprobs[row] -= scale
                    probabilities[row] = exp(logprobs[row] * M_LN10)
                    listed += probabilities[row]
            if others >= 1e-13:
                backoffs[context] = log(leftover / others) * M_LOG10E
            masses[context] = listed + exp(backoffs[context] * M_LN10) * max(others, 0.0)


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
