cimport cython
from libc.stdint cimport uint8_t, uint32_t

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.store.shard cimport Shard
from _ngram_core.store.trie_codes cimport MAX_KEY_BYTES


@cython.final
cdef class BuiltShard:
    cdef Shard shard
    # These own what `shard` points to.
    cdef bytes shape, labels, blocks, numbers


@cython.final
cdef class ShardBuilder:
    # A Node for each byte of the keys, depth first and without the root.
    cdef Buffer nodes
    cdef size_t ngram_count
    cdef uint8_t last_key[MAX_KEY_BYTES]
    cdef size_t last_length

    cdef int add(self, const uint8_t* key, size_t length, int order, uint32_t row) except -1 nogil
