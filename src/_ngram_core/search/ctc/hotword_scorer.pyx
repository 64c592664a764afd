"""Bonuses for phrases anywhere in a text, found by an Aho-Corasick automaton.

The automaton reads the text's symbols with a boundary mark wherever a word could begin or end.
Each phrase begins and ends with that mark, so it matches only whole words.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from _ngram_core.runtime.words cimport MISSING
from _ngram_core.search.ctc.symbols cimport (
    JOINER,
    PUNCTUATION,
    SPACE,
    UNSPACED,
    Symbol,
    TrieNode,
    child_of,
    symbol_map,
    symbols_of,
)


cdef enum:
    # The automaton's symbols: this mark, and then the others' numbers plus one.
    BOUNDARY = 0

# What it costs to overrule the recogniser for a phrase, and then not finish the phrase.
cdef double UNFINISHED_PENALTY = 100


cdef inline int marked(uint8_t* last_kind, Symbol symbol, uint32_t* out) noexcept nogil:
    """Write what the automaton reads for a symbol, and return how many items that is."""
    cdef uint8_t last = last_kind[0]
    cdef uint32_t not_in_word = SPACE | PUNCTUATION
    if symbol.kind & SPACE and last & (SPACE | UNSPACED):
        return 0
    if symbol.kind & JOINER and not last & not_in_word:
        out[0] = symbol.number + 1
        return 1
    last_kind[0] = symbol.kind
    if not (symbol.kind | last) & (not_in_word | UNSPACED):
        out[0] = symbol.number + 1
        return 1
    out[0], out[1] = BOUNDARY, symbol.number + 1
    return 2


def mark_boundaries(const Symbol[::1] symbols, const int64_t[::1] lengths):
    """Return phrases that lie end to end as the automaton reads them, and their new lengths."""
    cdef uint32_t[::1] out = np.empty(2 * len(symbols) + len(lengths), np.uint32)
    cdef int64_t[::1] new_lengths = np.empty(len(lengths), np.int64)
    cdef Py_ssize_t phrase, i, start = 0, size = 0, old_size
    cdef uint8_t last_kind
    for phrase in range(len(lengths)):
        last_kind, old_size = SPACE, size
        for i in range(start, start + lengths[phrase]):
            size += marked(&last_kind, symbols[i], &out[size])
        out[size] = BOUNDARY
        size += 1
        start += lengths[phrase]
        new_lengths[phrase] = size - old_size
    return np.asarray(out)[:size].astype(np.int64), np.asarray(new_lengths)


@cython.final
cdef class HotwordScorer:
    """`weights` has, for each node of `trie`, the weight of the phrase that ends there, or 0."""

    def __init__(self, symbols, TrieNode[::1] trie, const double[::1] weights):
        cdef uint8_t[::1] memory = np.zeros(len(trie) * sizeof(Suffix), np.uint8)
        self.map = symbol_map(symbols.starts, symbols.symbols)
        self.nodes, self.suffixes = &trie[0], <Suffix*>&memory[0]
        self.owners = symbols, trie, memory
        cdef uint32_t parent, node, suffix
        # Breadth first, so a node's suffixes are complete before the node is.
        for parent in range(len(trie) - 1):
            for node in range(trie[parent].first_child, trie[parent + 1].first_child):
                suffix = 0
                if parent:
                    suffix = self.next_node(self.suffixes[parent].node, trie[node].symbol)
                self.suffixes[node] = Suffix(suffix, weights[node] + self.suffixes[suffix].weight)
                trie[node].look_ahead = max(trie[node].look_ahead, trie[suffix].look_ahead)

    cdef void begin(self, HotwordState* state) noexcept nogil:
        state[0] = HotwordState(0, 0, 0, SPACE, False)

    cdef void add_character(self, HotwordState* state, uint32_t character) noexcept nogil:
        cdef const Symbol* stop
        cdef const Symbol* symbol = symbols_of(&self.map, character, &stop)
        cdef uint32_t items[2]
        cdef int i
        while symbol < stop:
            for i in range(marked(&state.last_kind, symbol[0], items)):
                self.step(state, items[i])
            symbol += 1
        state.look_ahead = self.nodes[state.node].look_ahead

    cdef void end_text(self, HotwordState* state) noexcept nogil:
        if not state.last_kind & SPACE:
            self.step(state, BOUNDARY)
        state.settled -= UNFINISHED_PENALTY * state.must_finish
        state.look_ahead = 0

    cdef inline void step(self, HotwordState* state, uint32_t symbol) noexcept nogil:
        if state.must_finish and child_of(self.nodes, state.node, symbol) == MISSING:
            state.settled -= UNFINISHED_PENALTY
            state.must_finish = False
        state.node = self.next_node(state.node, symbol)
        if symbol == BOUNDARY:
            state.settled += self.suffixes[state.node].weight
            if self.suffixes[state.node].weight > 0:
                state.must_finish = False

    cdef inline uint32_t next_node(self, uint32_t node, uint32_t symbol) noexcept nogil:
        cdef uint32_t child = child_of(self.nodes, node, symbol)
        while child == MISSING and node:
            node = self.suffixes[node].node
            child = child_of(self.nodes, node, symbol)
        return 0 if child == MISSING else child
