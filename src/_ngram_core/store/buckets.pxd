# The index and the hashed vocabulary are made of 64-byte buckets, each with its own checksum. A
# bucket is checked at each use, so opening a file costs nothing and readers share no mutable state.
#
# A key is hashed to one bucket of the main table. If that is full, the key goes to the first
# overflow table, and so on. A look-up therefore reads one bucket, and seldom a second.

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport weighted_sum
from _ngram_core.store.model_bytes cimport ModelBytes, report_damage


cdef enum:
    PAYLOAD = 60
    CHECKSUM_MASK = 0xFFFFFF
    # The low bits of a key's tag choose its bit in the overflow filter.
    TAG_BITS = 3
    TAG_MASK = 7


cdef struct Bucket:
    # The entries.
    uint8_t payload[60]
    # The two check fields make the bucket's residue zero.
    uint8_t check_low
    # Each key that overflowed from this bucket set one bit, so most misses end here.
    uint8_t overflow_filter
    uint16_t check_high


# The main table or an overflow table: a run of buckets with its own hash function.
cdef struct HashTable:
    uint64_t multiplier  # Odd, and different for each table of a section.
    uint32_t first  # The number of its first bucket in the section.
    uint32_t size  # In buckets.
    uint32_t bits  # log2(size), rounded down.


# One section of a file.
cdef struct Buckets:
    const Bucket* data
    size_t count
    uint32_t salt  # Goes into each checksum, so that another section's bucket fails it.
    int table_count
    const HashTable* tables  # The main table, then the overflow tables.
    void* file  # The ModelBytes that they lie in.


@cython.final
cdef class BucketSection:
    cdef Buckets buckets
    # These own what `buckets` points to.
    cdef object view
    cdef bytes tables
    cdef ModelBytes file


cdef int read_stream(const Buckets* buckets, size_t offset, size_t size, void* out) except -1 nogil
cdef HashTable make_table(int number, uint32_t first, uint32_t size) noexcept nogil


cdef inline uint32_t residue(const Bucket* bucket, uint32_t number, uint32_t salt) noexcept nogil:
    """Zero for a sound bucket."""
    return (weighted_sum(bucket) + number + salt) & CHECKSUM_MASK


cdef inline const Bucket* checked_bucket(const Buckets* buckets, size_t number) except NULL nogil:
    cdef const Bucket* bucket = buckets.data + number
    if residue(bucket, number, buckets.salt):
        report_damage(buckets.file)
    return bucket


cdef inline uint32_t scaled_hash(const HashTable* table, uint64_t hash) noexcept nogil:
    """Map a hash to one of the table's buckets, by a multiplication in place of a division."""
    return (((hash * table.multiplier) >> 32) * table.size) >> 32


cdef inline bint may_have_overflowed(const Bucket* bucket, uint32_t tag) noexcept nogil:
    return (bucket.overflow_filter >> (tag & TAG_MASK)) & 1


cdef inline int claim_entry(Bucket* bucket, uint32_t capacity, uint32_t tag) noexcept nogil:
    """Return the number of a free entry, or note the overflow and return -1."""
    # Until the bucket is sealed, check_low counts its entries.
    if bucket.check_low == capacity:
        bucket.overflow_filter |= 1 << (tag & TAG_MASK)
        return -1
    bucket.check_low += 1
    return bucket.check_low - 1
