"""The loops that fill the index: see index.pxd for its layout."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.base.bits cimport extend_hash, prefetch
from _ngram_core.base.column cimport Column, bits_at, column_of
from _ngram_core.base.words cimport word_t
from _ngram_core.store.index cimport key_for, line_for
from _ngram_core.store.lines cimport Line, Tier, claim_lane, make_tier


cdef enum:
    BATCH = 128
    MAX_CODES = 1 << 16
    CODE_TABLE_BITS = 18


def dictionary_encode(values, size_t most_codes):
    """Return a uint16 code for each value and the values by code, or None if they are too many."""
    cdef Column column = column_of(values)
    cdef size_t row, at, rows = len(values), used = 0
    cdef uint16_t[::1] codes = np.empty(rows, np.uint16)
    cdef uint64_t[::1] distinct = np.empty(MAX_CODES + 1, np.uint64)
    # A code plus one, by the hash of its value.
    cdef uint32_t[::1] table = np.zeros(1 << CODE_TABLE_BITS, np.uint32)
    cdef uint64_t bits
    most_codes = min(most_codes, <size_t>MAX_CODES)
    with nogil:
        for row in range(rows):
            bits = bits_at(column, row)
            at = extend_hash(0, bits) >> 64 - CODE_TABLE_BITS
            while table[at] and distinct[table[at] - 1] != bits:
                at = (at + 1) & (1 << CODE_TABLE_BITS) - 1
            if not table[at]:
                distinct[used] = bits
                used += 1
                if used > most_codes:
                    break
                table[at] = used
            codes[row] = table[at] - 1
    if used > most_codes:
        return None
    codebook = np.asarray(distinct[:used]).astype(f"u{column.width}").view(values.dtype)
    return np.asarray(codes), codebook


def ngram_hashes(
    const uint64_t[::1] context_hashes, const uint32_t[::1] contexts, const word_t[::1] words
):
    cdef uint64_t[::1] hashes = np.empty(len(words), np.uint64)
    cdef Py_ssize_t row
    with nogil:
        for row in range(len(words)):
            hashes[row] = extend_hash(context_hashes[contexts[row]], words[row])
    return np.asarray(hashes)


def frequent_first(counts, size_t rows):
    """Return the rows with a count above 1 and then the others, so that rare n-grams spill."""
    cdef Column column = column_of(counts)
    cdef uint32_t[::1] order = np.empty(rows + 1, np.uint32)
    cdef size_t row, done = 0
    cdef bint frequent
    with nogil:
        for frequent in range(1, -1, -1):
            for row in range(rows):
                order[done] = row
                done += (bits_at(column, row) > 1) == frequent
    return np.asarray(order)[:rows]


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
cdef class LevelBuilder:
    """Places the n-grams of one order. A line holds its keys, then its values, then its weights."""

    cdef const uint32_t[::1] contexts
    cdef const word_t[::1] words
    cdef const uint64_t[::1] context_hashes
    cdef const uint32_t[::1] context_slots
    cdef uint32_t context_slot_count
    cdef uint32_t lanes
    cdef object values, weights
    cdef uint32_t[::1] slots

    def __init__(
        self, *, contexts, words, context_hashes, context_slots, context_slot_count, lanes,
        values, weights, slots
    ):
        self.contexts = contexts
        self.words = words
        self.context_hashes = context_hashes
        self.context_slots = context_slots
        self.context_slot_count = context_slot_count
        self.lanes = lanes
        self.values = values
        self.weights = weights
        self.slots = slots

    def place(
        self,
        const uint32_t[::1] pending,
        uint8_t[::1] spilled,
        uint8_t[:, ::1] lines,
        int tier_number,
        uint32_t first_line,
        uint32_t low,
        uint32_t high,
    ):
        """Put in a tier the rows that belong in its lines `low` to `high`; flag those that spill.

        Threads that take different lines give the same result as one.
        """
        cdef Tier tier = make_tier(tier_number, first_line, lines.shape[0])
        cdef Column values = column_of(self.values), weights = column_of(self.weights)
        cdef uint32_t values_at = 4 * self.lanes
        cdef uint32_t weights_at = values_at + values.width * self.lanes
        cdef uint32_t positions[BATCH + 1]
        cdef uint32_t numbers[BATCH + 1]
        cdef size_t j, count, done = 0, size = len(pending)
        cdef uint32_t row, slot, slot_count = self.context_slot_count
        cdef bint wants_slots = self.slots is not None
        cdef word_t word
        cdef Line* line
        cdef int lane
        with nogil:
            while done < size:
                count = 0
                while done < size and count < BATCH:
                    row = pending[done]
                    positions[count] = done
                    numbers[count] = line_for(
                        &tier, self.context_hashes[self.contexts[row]], self.words[row]
                    )
                    count += numbers[count] - low < high - low
                    done += 1
                for j in range(count):
                    prefetch(&lines[numbers[j], 0])
                for j in range(count):
                    row = pending[positions[j]]
                    line = <Line*>&lines[numbers[j], 0]
                    slot, word = self.context_slots[self.contexts[row]], self.words[row]
                    lane = claim_lane(line, self.lanes, slot + word)
                    if lane < 0:
                        spilled[positions[j]] = True
                        continue
                    (<uint32_t*>line)[lane] = key_for(&tier, slot_count, slot, word)
                    write_field(line, values_at, lane, values, row)
                    write_field(line, weights_at, lane, weights, row)
                    if wants_slots:
                        self.slots[row] = (first_line + numbers[j]) * self.lanes + lane
