"""The loops that fill the index: see index.pxd for its layout."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport extend_hash, prefetch
from _ngram_core.runtime.column cimport Column, column_of
from _ngram_core.runtime.words cimport MISSING, word_t
from _ngram_core.store.index cimport KEY_BYTES, bucket_for, key_for
from _ngram_core.store.buckets cimport (
    TAG_BITS, TAG_MASK, Bucket, HashTable, claim_entry, make_table
)


cdef enum:
    # How many n-grams ahead a bucket is prefetched.
    LOOKAHEAD = 16


def ngram_hashes(const uint64_t[::1] context_hashes, const word_t[::1] words):
    cdef uint64_t[::1] hashes = np.empty(len(words), np.uint64)
    cdef Py_ssize_t row
    with nogil:
        for row in range(len(words)):
            hashes[row] = extend_hash(context_hashes[row], words[row])
    return hashes.base


cdef inline void write_field(
    Bucket* bucket, uint32_t offset, int entry, Column column, size_t row
) noexcept nogil:
    cdef uint8_t* target = bucket.payload + offset + entry * column.width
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
cdef class HashTableBuilder:
    """Places n-grams in one table, in windows of 2^shift buckets.

    A bucket holds its keys, then its values, then its back-offs or totals.
    """

    cdef HashTable table
    cdef uint32_t capacity, context_slot_count
    cdef int shift

    def __init__(self, *, number, first_bucket, buckets, shift, capacity, context_slot_count):
        self.table = make_table(number, first_bucket, buckets)
        self.shift, self.capacity, self.context_slot_count = shift, capacity, context_slot_count

    def windows(self, const uint64_t[::1] hashes, const word_t[::1] words, const uint8_t[::1] rare):
        """Return twice each n-gram's window, plus one if it is rare, so that it is placed later."""
        cdef uint8_t[::1] windows = np.empty(len(words), np.uint8)
        cdef HashTable table = self.table
        cdef int shift = self.shift
        cdef Py_ssize_t i
        with nogil:
            for i in range(len(words)):
                windows[i] = 2 * (bucket_for(&table, hashes[i], words[i]) >> shift) + rare[i]
        return windows.base

    def aim(self, const uint64_t[::1] hashes, const uint32_t[::1] slots, const word_t[::1] words):
        """Return each n-gram's bucket in its window, above its overflow tag; and its key."""
        cdef uint32_t[::1] targets = np.empty(len(words), np.uint32)
        cdef uint32_t[::1] keys = np.empty(len(words), np.uint32)
        cdef HashTable table = self.table
        cdef uint32_t mask = (1U << self.shift) - 1, slot_count = self.context_slot_count, bucket
        cdef Py_ssize_t i
        with nogil:
            for i in range(len(words)):
                bucket = bucket_for(&table, hashes[i], words[i]) & mask
                targets[i] = (bucket << TAG_BITS) | ((slots[i] + words[i]) & TAG_MASK)
                keys[i] = key_for(&table, slot_count, slots[i], words[i])
        return targets.base, keys.base

    def place(
        self, uint32_t window, uint8_t[:, ::1] buckets, uint32_t[::1] targets,
        const uint32_t[::1] keys, value_column=None, backoff_or_total_column=None,
    ):
        """Fill a window's buckets. Replace each target by its slot, or MISSING if it overflows."""
        cdef Column values = column_of(value_column), others = column_of(backoff_or_total_column)
        cdef uint32_t capacity = self.capacity, number
        cdef uint32_t first = self.table.first + (window << self.shift)
        cdef uint32_t values_at = KEY_BYTES * capacity
        cdef uint32_t others_at = values_at + values.width * capacity
        cdef size_t i, size = len(keys)
        cdef Bucket* bucket
        cdef int entry
        with nogil:
            for i in range(size):
                prefetch(&buckets[targets[min(i + LOOKAHEAD, size - 1)] >> TAG_BITS, 0])
                number = targets[i] >> TAG_BITS
                bucket = <Bucket*>&buckets[number, 0]
                entry = claim_entry(bucket, capacity, targets[i])
                if entry < 0:
                    targets[i] = MISSING
                    continue
                (<uint32_t*>bucket)[entry] = keys[i]
                write_field(bucket, values_at, entry, values, i)
                write_field(bucket, others_at, entry, others, i)
                targets[i] = (first + number) * capacity + entry
