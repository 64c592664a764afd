"""The loops that fill the index: see index.pxd for its layout."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport extend_hash, prefetch
from _ngram_core.runtime.column cimport Column, column_of
from _ngram_core.runtime.words cimport MISSING, word_t
from _ngram_core.store.index cimport key_for, line_for
from _ngram_core.store.lines cimport Line, Tier, claim_lane, make_tier


cdef enum:
    LOOKAHEAD = 16
    TAG_BITS = 3


def ngram_hashes(const uint64_t[::1] context_hashes, const word_t[::1] words):
    cdef uint64_t[::1] hashes = np.empty(len(words), np.uint64)
    cdef Py_ssize_t row
    with nogil:
        for row in range(len(words)):
            hashes[row] = extend_hash(context_hashes[row], words[row])
    return hashes.base


cdef inline void write_field(
    Line* line, uint32_t offset, int lane, Column column, size_t row
) noexcept nogil:
    cdef uint8_t* target = line.payload + offset + lane * column.width
    cdef const uint8_t* source = column.data + row * column.width
    # Copies of a constant size compile to one move.
    if column.width == 4:
        memcpy(target, source, 4)
    elif column.width == 2:
        memcpy(target, source, 2)
    elif column.width == 1:
        target[0] = source[0]
    elif column.width == 8:
        memcpy(target, source, 8)


@cython.final
cdef class TierBuilder:
    """Places n-grams in one tier, in windows of 2^shift lines.

    A line holds its keys, then its values, then its weights.
    """

    cdef Tier tier
    cdef uint32_t lanes, context_slot_count
    cdef int shift

    def __init__(self, *, number, first_line, lines, shift, lanes, context_slot_count):
        self.tier = make_tier(number, first_line, lines)
        self.shift, self.lanes, self.context_slot_count = shift, lanes, context_slot_count

    def windows(self, const uint64_t[::1] hashes, const word_t[::1] words, const uint8_t[::1] rare):
        """Return twice each n-gram's window, plus one if it is rare, so that it is placed later."""
        cdef uint8_t[::1] windows = np.empty(len(words), np.uint8)
        cdef Tier tier = self.tier
        cdef int shift = self.shift
        cdef Py_ssize_t i
        with nogil:
            for i in range(len(words)):
                windows[i] = 2 * (line_for(&tier, hashes[i], words[i]) >> shift) + rare[i]
        return windows.base

    def aim(self, const uint64_t[::1] hashes, const uint32_t[::1] slots, const word_t[::1] words):
        """Return each n-gram's line in its window, above its spill tag; and its key."""
        cdef uint32_t[::1] targets = np.empty(len(words), np.uint32)
        cdef uint32_t[::1] keys = np.empty(len(words), np.uint32)
        cdef Tier tier = self.tier
        cdef uint32_t mask = (1U << self.shift) - 1, slot_count = self.context_slot_count
        cdef Py_ssize_t i
        with nogil:
            for i in range(len(words)):
                targets[i] = (line_for(&tier, hashes[i], words[i]) & mask) << TAG_BITS | (
                    slots[i] + words[i] & (1 << TAG_BITS) - 1
                )
                keys[i] = key_for(&tier, slot_count, slots[i], words[i])
        return targets.base, keys.base

    def place(
        self, uint32_t window, uint8_t[:, ::1] lines, uint32_t[::1] targets,
        const uint32_t[::1] keys, value_column=None, weight_column=None,
    ):
        """Fill a window's lines. Each target gives way to its slot, or to MISSING if it spills."""
        cdef Column values = column_of(value_column), weights = column_of(weight_column)
        cdef uint32_t lanes = self.lanes, first = self.tier.first + (window << self.shift), number
        cdef uint32_t values_at = 4 * lanes, weights_at = values_at + values.width * lanes
        cdef size_t i, size = len(keys)
        cdef Line* line
        cdef int lane
        with nogil:
            for i in range(size):
                prefetch(&lines[targets[min(i + LOOKAHEAD, size - 1)] >> TAG_BITS, 0])
                number = targets[i] >> TAG_BITS
                line = <Line*>&lines[number, 0]
                lane = claim_lane(line, lanes, targets[i])
                if lane < 0:
                    targets[i] = MISSING
                    continue
                (<uint32_t*>line)[lane] = keys[i]
                write_field(line, values_at, lane, values, i)
                write_field(line, weights_at, lane, weights, i)
                targets[i] = (first + number) * lanes + lane
