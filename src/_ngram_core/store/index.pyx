"""Opening the index, and its rarer look-ups. index.pxd has its layout and the common look-up."""

import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc

from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.entry cimport ABSENT, FAILED, HOT_WORDS, Entry, place_t
from _ngram_core.store.buckets cimport (
    PAYLOAD, Bucket, BucketSection, HashTable, checked_bucket, may_have_overflowed
)
from _ngram_core.store.model_bytes cimport check_unchanged


cdef Field make_field(
    uint32_t capacity, uint32_t offset, uint32_t width, const double[::1] codebook
) except *:
    if width not in (0, 1, 2, 4, 8) or offset + <uint64_t>capacity * width > PAYLOAD:
        raise ValueError("a field of the index does not fit its bucket")
    if width > 2:
        return Field(offset, width, 0, 0, NULL)
    if codebook is None or not len(codebook):
        raise ValueError("a field of the index has no codebook")
    return Field(offset, width, (1 << (8 * width)) - 1, len(codebook) - 1, &codebook[0])


cdef int read_unigrams(const Level* level, word_t first, word_t stop, Entry* out) except -1 nogil:
    """Read a run of words, and check each of their buckets once."""
    cdef Level local = level[0]
    cdef const Bucket* bucket = NULL
    cdef uint32_t word, entry
    for word in range(first, stop):
        entry = word & (local.capacity - 1)
        if entry == 0 or word == first:
            bucket = checked_bucket(&local.buckets, unigram_bucket(&local, word))
        out[word - first] = Entry(
            read_field(&local.value, bucket, entry),
            read_field(&local.backoff_or_total, bucket, entry),
        )
    return 0


@cython.final
cdef class Index:
    """The hash tables of a model's n-grams, read in place.

    Each level is (n-grams, buckets, capacity, field, field, suffix links or None). A field is
    (offset, width, codebook).
    """

    def __cinit__(self, size_t vocabulary_size, list levels):
        cdef uint32_t slots = vocabulary_size
        cdef word_t hot_words = min(vocabulary_size, <size_t>HOT_WORDS)
        cdef BucketSection section, links
        cdef Level* level
        self.owners = levels
        self.order = len(levels)
        self.has_links = self.order > 2
        self.levels = <Level*>calloc(self.order + 1, sizeof(Level))
        self.hot_unigrams = <Entry*>malloc(hot_words * sizeof(Entry))
        if self.levels == NULL or self.hot_unigrams == NULL:
            raise MemoryError()
        for n, (size, section, capacity, value, other, links) in enumerate(levels, 1):
            level = self.levels + <int>n
            level.buckets = section.buckets
            level.capacity = capacity
            level.value = make_field(capacity, value[0], value[1], value[2])
            level.backoff_or_total = make_field(capacity, other[0], other[1], other[2])
            if n == 1:
                self.file = section.file
                room = section.buckets.count * capacity
                if (capacity & (capacity - 1)) or room < vocabulary_size:
                    raise ValueError("the index lacks unigrams")
                read_unigrams(level, 0, hot_words, self.hot_unigrams)
                continue
            if not 1 <= capacity <= PAYLOAD // KEY_BYTES or not section.buckets.table_count:
                raise ValueError("a level of the index has no table")
            # An empty order's table is too small for its keys to be exact, so none may match.
            level.entry_mask = (1 << capacity) - 1 if size else 0
            level.main_table = section.buckets.tables[0]
            if links is not None:
                level.suffix_links = links.buckets
            self.has_links &= links is not None or n == 2
            level.context_slots = slots
            slots = section.buckets.count * capacity

    def __dealloc__(self):
        free(self.levels)
        free(self.hot_unigrams)

    def unigrams(self, word_t count):
        """Return the values, and the back-offs or totals."""
        cdef double[:, ::1] entries = np.empty((count, 2))
        read_unigrams(self.levels + 1, 0, count, <Entry*>&entries[0, 0])
        check_unchanged(self.file)
        return np.asarray(entries).T


cdef int read_unigram(const Level* level, word_t word, Entry* entry) except -1 nogil:
    cdef const Bucket* bucket = checked_bucket(&level.buckets, unigram_bucket(level, word))
    cdef uint32_t position = word & (level.capacity - 1)
    entry.value = read_field(&level.value, bucket, position)
    entry.backoff_or_total = read_field(&level.backoff_or_total, bucket, position)
    return 0


cdef place_t find_overflowed(
    const Level* level, uint64_t context_hash, uint32_t context_slot, word_t word
) except FAILED nogil:
    cdef const HashTable* table
    cdef const Bucket* bucket
    cdef uint32_t number
    cdef place_t place
    cdef int table_number
    for table_number in range(1, level.buckets.table_count):
        table = level.buckets.tables + table_number
        number = table.first + bucket_for(table, context_hash, word)
        bucket = checked_bucket(&level.buckets, number)
        place = find_in_bucket(
            level, bucket, number, key_for(table, level.context_slots, context_slot, word)
        )
        if place != ABSENT or not may_have_overflowed(bucket, context_slot + word):
            return place
    return ABSENT
