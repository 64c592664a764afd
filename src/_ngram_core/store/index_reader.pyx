"""From the index's buckets back to n-grams."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport load32
from _ngram_core.store.index cimport KEY_BYTES, Index, Level, read_field, word_for
from _ngram_core.store.buckets cimport Bucket, HashTable, checked_bucket
from _ngram_core.store.model_bytes cimport check_unchanged, report_damage

from _ngram_core.store.index_builder import ngram_hashes

BUCKETS_AT_ONCE = 1 << 14


def read_entries(Index index not None, int n, uint32_t first_bucket, uint32_t stop_bucket):
    """Return the entries' slots, context slots, upper bits of the last word, and two numbers."""
    cdef const Level* level = index.levels + n
    cdef size_t done = 0, most = <size_t>(stop_bucket - first_bucket) * level.capacity
    cdef uint32_t[:, ::1] numbers = np.empty((3, most), np.uint32)
    cdef double[:, ::1] fields = np.empty((2, most))
    cdef const Bucket* bucket
    cdef uint32_t number, entry, key
    with nogil:
        for number in range(first_bucket, stop_bucket):
            bucket = checked_bucket(&level.buckets, number)
            for entry in range(level.capacity):
                key = load32(bucket.payload + KEY_BYTES * entry)
                if not key:
                    break
                numbers[0, done] = number * level.capacity + entry
                numbers[1, done] = (key - 1) % level.context_slots
                numbers[2, done] = (key - 1) // level.context_slots
                fields[0, done] = read_field(&level.value, bucket, entry)
                fields[1, done] = read_field(&level.backoff_or_total, bucket, entry)
                done += 1
    check_unchanged(index.file)
    return [*numbers.base[:, :done], *fields.base[:, :done]]


def last_words(
    Index index not None, int n, const uint32_t[::1] slots, const uint64_t[::1] context_hashes,
    const uint32_t[::1] upper_bits,
):
    """Return the last word of the n-gram in each of `slots`, which must ascend."""
    cdef const Level* level = index.levels + n
    cdef const HashTable* table = level.buckets.tables
    cdef uint32_t[::1] words = np.empty(len(slots), np.uint32)
    cdef uint32_t number
    cdef Py_ssize_t i
    with nogil:
        for i in range(len(slots)):
            number = slots[i] // level.capacity
            while number >= table.first + table.size:
                table += 1
            words[i] = word_for(table, context_hashes[i], number - table.first, upper_bits[i])
            # The bigrams' contexts are the words.
            if words[i] >= index.levels[2].context_slots:
                report_damage(level.buckets.file)
    return words.base


def list_bigrams(Index index not None, size_t vocabulary_size):
    """Return where each word's successors start, and all of those, in no particular order."""
    cdef const Level* level = index.levels + 2
    cdef uint32_t[::1] cursors = np.zeros(vocabulary_size + 2, np.uint32), successors
    cdef const uint32_t[::1] slots, contexts, words
    cdef size_t i
    runs = []
    for first in range(0, level.buckets.count, BUCKETS_AT_ONCE):
        slots, contexts, words, _, _ = read_entries(
            index, 2, first, min(first + BUCKETS_AT_ONCE, level.buckets.count)
        )
        hashes = ngram_hashes(np.zeros(len(contexts), np.uint64), contexts)
        runs.append((contexts.base.copy(), last_words(index, 2, slots, hashes, words)))
        for i in range(<size_t>len(contexts)):
            cursors[contexts[i] + 2] += 1
    np.cumsum(cursors.base, out=cursors.base)
    successors = np.empty(cursors[vocabulary_size + 1], np.uint32)
    while runs:
        contexts, words = runs.pop()
        for i in range(<size_t>len(contexts)):
            successors[cursors[contexts[i] + 1]] = words[i]
            cursors[contexts[i] + 1] += 1
    return cursors.base, successors.base
