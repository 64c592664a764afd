# Symbols and tries of them, as `symbol_tables.py` lays them out.
#
# A symbol is a character in the form in which texts are compared: in one case, and with its
# accents apart. One character can be several symbols. Common symbols have low numbers.

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport count_bits
from _ngram_core.runtime.words cimport MISSING


# `symbol_tables.Kind` says what each of these means.
cdef enum Kind:
    SPACE = 1
    PUNCTUATION = 2
    UNSPACED = 4
    JOINER = 8
    DIGIT = 16
    FOREIGN = 32
    OWN_TOKEN = 64


cdef enum:
    # Symbols from this number on share the last bit of `followers`.
    RARE_SYMBOL = 63


cdef struct Symbol:
    uint32_t number
    uint32_t kind


# A code point's symbols are `symbols[starts[code]:starts[code + 1]]`.
cdef struct SymbolMap:
    const uint32_t* starts
    const Symbol* symbols
    # It stands for all higher code points too.
    uint32_t last_code


# Nodes are numbered breadth first, and siblings are in the order of their symbols. So a node's
# children and entries end where the next node's begin. Node 0 is the root.
cdef struct TrieNode:
    # A bit for each child's symbol.
    uint64_t followers
    uint32_t first_child
    uint32_t symbol
    # The sequences that end here.
    uint32_t first_entry
    # An estimate of what the sequences that go on from here will score.
    float look_ahead


cdef inline SymbolMap symbol_map(const uint32_t[::1] starts, const Symbol[::1] symbols):
    return SymbolMap(&starts[0], &symbols[0], len(starts) - 2)


cdef inline const Symbol* symbols_of(
    const SymbolMap* map, uint32_t code, const Symbol** stop
) noexcept nogil:
    code = min(code, map.last_code)
    stop[0] = map.symbols + map.starts[code + 1]
    return map.symbols + map.starts[code]


cdef inline bint has_entries(const TrieNode* nodes, uint32_t node) noexcept nogil:
    return node != MISSING and nodes[node].first_entry < nodes[node + 1].first_entry


cdef inline uint32_t child_of(const TrieNode* nodes, uint32_t node, uint32_t symbol) noexcept nogil:
    """Return the node after one more symbol. Where there is none, and from there on, MISSING."""
    cdef uint64_t bit = 1ULL << min(symbol, <uint32_t>RARE_SYMBOL)
    if node == MISSING or not nodes[node].followers & bit:
        return MISSING
    cdef uint32_t low = nodes[node].first_child + count_bits(nodes[node].followers & (bit - 1))
    if symbol < RARE_SYMBOL:
        return low
    cdef uint32_t middle, high = nodes[node + 1].first_child - 1
    while low < high:
        middle = low + (high - low) // 2
        if nodes[middle].symbol < symbol:
            low = middle + 1
        else:
            high = middle
    return low if nodes[low].symbol == symbol else MISSING
