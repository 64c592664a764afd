cimport cython
from libc.stdint cimport int64_t, uint32_t

from _ngram_core.search.ctc.symbols cimport TrieNode


@cython.final
cdef class LabelTrie:
    cdef const TrieNode* nodes
    cdef const uint32_t* starts
    cdef const uint32_t* symbols
    cdef object owners

    cdef uint32_t follow(self, uint32_t node, uint32_t label) noexcept nogil


# A prefix is the scorer's number for the letters of a word so far. 0 is no letters.
cdef class WordScorer:
    cdef readonly size_t state_size

    cdef int64_t follow(self, uint32_t prefix, uint32_t label) except -1 nogil
    cdef double look_ahead(self, uint32_t prefix, uint32_t length) except? -1 nogil
    cdef double score_word(
        self, const char* state, uint32_t prefix, bint is_last, char* after
    ) except? -1 nogil
