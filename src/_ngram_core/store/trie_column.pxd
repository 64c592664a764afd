cimport cython
from libc.stdint cimport uint8_t, uint64_t


@cython.final
cdef class Encoding:
    # Which piece of a shard holds the column. Piece 0 is the marisa trie.
    cdef readonly int position
    # The width of packed numbers, or 0 for gamma codes.
    cdef int bits
    # With a codebook a number is a code; order n has the codes from codebook_starts[n - 1].
    cdef const double[::1] codebook
    cdef const uint64_t[::1] codebook_starts


@cython.final
cdef class ShardColumn:
    cdef const uint8_t[::1] data
    cdef Encoding encoding

    cdef void expect(self, size_t key_id) noexcept
    cdef double read(self, size_t key_id, int order) noexcept
