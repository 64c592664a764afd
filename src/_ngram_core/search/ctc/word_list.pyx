"""The decoder's lexicon: which texts consist of listed entries only."""

cimport cython
from libc.stdint cimport uint32_t

from _ngram_core.runtime.words cimport MISSING
from _ngram_core.search.ctc.symbols cimport (
    SPACE,
    UNSPACED,
    Symbol,
    TrieNode,
    child_of,
    has_entries,
    symbol_map,
    symbols_of,
)


cdef inline void add_place(WordListState* state, uint32_t place) noexcept nogil:
    if place != MISSING and state.count < MOST_PLACES:
        state.places[state.count] = place
        state.count += 1


@cython.final
cdef class WordList:
    def __init__(self, symbols, const TrieNode[::1] trie):
        self.map = symbol_map(symbols.starts, symbols.symbols)
        self.nodes = &trie[0]
        self.owners = symbols, trie

    cdef void begin(self, WordListState* state) noexcept nogil:
        state.places[0], state.count, state.last_kind = 0, 1, SPACE

    cdef bint add_character(self, WordListState* state, uint32_t character) noexcept nogil:
        """Return whether the text can still become one of listed entries."""
        cdef const Symbol* stop
        cdef const Symbol* symbol = symbols_of(&self.map, character, &stop)
        while symbol < stop:
            if not symbol.kind & state.last_kind & SPACE:
                self.add_symbol(state, symbol[0])
            symbol += 1
        return state.count

    cdef bint may_end(self, const WordListState* state) noexcept nogil:
        cdef int i
        for i in range(state.count):
            if state.places[i] == 0 or has_entries(self.nodes, state.places[i]):
                return True
        return False

    cdef inline void add_symbol(self, WordListState* state, Symbol symbol) noexcept nogil:
        cdef WordListState before = state[0]
        cdef bint needs_no_space = (symbol.kind | before.last_kind) & UNSPACED
        cdef int i
        state.count = 0
        state.last_kind = symbol.kind
        if symbol.kind & SPACE and self.may_end(&before):
            add_place(state, 0)
        elif needs_no_space and not before.last_kind & SPACE and self.may_end(&before):
            add_place(state, child_of(self.nodes, 0, symbol.number))
        for i in range(before.count):
            add_place(state, child_of(self.nodes, before.places[i], symbol.number))
