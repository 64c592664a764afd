cimport cython
from libc.stdint cimport uint8_t, uint32_t

from _ngram_core.search.ctc.symbols cimport Symbol, SymbolMap, TrieNode


cdef enum:
    MOST_PLACES = 6


# Where the text may stand in the trie. With "New" and "New York" listed, "New " stands both at the
# root and inside the longer entry. All zeros is no place at all.
cdef struct WordListState:
    uint32_t places[MOST_PLACES]
    uint8_t count
    uint8_t last_kind


@cython.final
cdef class WordList:
    cdef SymbolMap map
    cdef const TrieNode* nodes
    cdef object owners

    cdef void begin(self, WordListState* state) noexcept nogil
    cdef bint add_character(self, WordListState* state, uint32_t character) noexcept nogil
    cdef bint may_end(self, const WordListState* state) noexcept nogil
    cdef void add_symbol(self, WordListState* state, Symbol symbol) noexcept nogil
