cimport cython
from libc.stdint cimport uint8_t, uint32_t

from _ngram_core.search.ctc.symbols cimport SymbolMap, TrieNode


cdef struct HotwordState:
    # What the phrases that have ended add, and what the unfinished ones get in advance.
    double settled
    float look_ahead
    uint32_t node
    uint8_t last_kind
    # The text has overruled the recogniser on a foreign symbol, which only a phrase may do.
    uint8_t must_finish


cdef struct Suffix:
    # The node of the longest proper suffix that begins a phrase.
    uint32_t node
    # The weights of all the phrases that end here.
    float weight


@cython.final
cdef class HotwordScorer:
    cdef SymbolMap map
    cdef const TrieNode* nodes
    cdef Suffix* suffixes
    cdef object owners

    cdef void begin(self, HotwordState* state) noexcept nogil
    cdef void add_character(self, HotwordState* state, uint32_t character) noexcept nogil
    cdef void end_text(self, HotwordState* state) noexcept nogil
    cdef void step(self, HotwordState* state, uint32_t symbol) noexcept nogil
    cdef uint32_t next_node(self, uint32_t node, uint32_t symbol) noexcept nogil
