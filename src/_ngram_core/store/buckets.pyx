"""Opening, reading and sealing sections of buckets. buckets.pxd has their layout."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport extend_hash, highest_bit
from _ngram_core.store.model_bytes cimport ModelBytes, report_damage


# In `weighted_sum`, check_low counts 14569 times and check_high -256 times.
cdef enum:
    INVERSE_OF_LOW_FACTOR = 89  # Modulo 256.


@cython.final
cdef class BucketSection:
    """A section of a model file that is made of buckets. `table_sizes` cuts it into hash tables."""

    def __cinit__(
        self, const uint8_t[::1] view, uint32_t salt, ModelBytes file not None, table_sizes=()
    ):
        cdef size_t count = len(view) // sizeof(Bucket)
        cdef uint32_t first = 0
        cdef HashTable table
        if not count or table_sizes and (min(table_sizes) < 1 or sum(table_sizes) != count):
            raise ValueError("a table's size is wrong")
        self.view = view
        self.file = file
        self.tables = b""
        for number, size in enumerate(table_sizes):
            table = make_table(number, first, size)
            self.tables += (<char*>&table)[:sizeof(HashTable)]
            first += table.size
        self.buckets = Buckets(
            <const Bucket*>&view[0],
            count,
            salt,
            len(table_sizes),
            <const HashTable*><const char*>self.tables,
            <void*>self.file,
        )


cdef HashTable make_table(int number, uint32_t first, uint32_t size) noexcept nogil:
    return HashTable(extend_hash(extend_hash(0, number), 0) | 1, first, size, highest_bit(size))


cdef int read_stream(const Buckets* buckets, size_t offset, size_t size, void* out) except -1 nogil:
    """Copy out of the bytes that the buckets' payloads make when laid end to end."""
    cdef size_t number = offset // PAYLOAD, start = offset % PAYLOAD, step
    if offset + size > buckets.count * PAYLOAD:
        report_damage(buckets.file)
    while size:
        step = min(size, PAYLOAD - start)
        memcpy(out, checked_bucket(buckets, number).payload + start, step)
        out = <uint8_t*>out + step
        size -= step
        number += 1
        start = 0
    return 0


def seal(uint8_t[:, ::1] rows, uint32_t first_number, uint32_t salt):
    """Write the checksums of finished buckets."""
    cdef Bucket* bucket
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            bucket = <Bucket*>&rows[i, 0]
            bucket.check_low = bucket.check_high = 0
            bucket.check_low = -INVERSE_OF_LOW_FACTOR * residue(bucket, first_number + i, salt)
            bucket.check_high = residue(bucket, first_number + i, salt) >> 8
