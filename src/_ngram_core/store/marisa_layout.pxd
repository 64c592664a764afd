# Finding the arrays in the bytes of a marisa trie, as the marisa-trie package writes them.
#
# Nodes are numbered breadth first, from 0 for the root. The *shape* is the bits 1 and 0, and then
# for each node a 1 for each of its children and a 0. A node's *label* is the byte that leads to it.
# Where several bytes lead to a node it has a *link* instead, to a further trie or to a *tail*.

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp

from _ngram_core.runtime.bits cimport load32, load64
from _ngram_core.store.packed cimport Bytes


cdef enum:
    SIGNATURE_BYTES = 16


# Takes pieces off the front of some bytes.
cdef struct Parser:
    Bytes rest
    bint failed  # Something did not fit. Every later piece is then empty.


cdef struct BitVector:
    Bytes bits
    uint32_t size  # In bits.
    uint32_t ones


# What every marisa trie starts with.
cdef struct MarisaNodes:
    BitVector shape
    BitVector terminals  # Whether a key ends at each node. Its id counts those before it.
    BitVector links  # Whether each node has a link.
    Bytes labels


cdef inline Bytes take(Parser* parser, size_t size) noexcept nogil:
    parser.failed |= size > parser.rest.size
    cdef Bytes piece = Bytes(parser.rest.data, 0 if parser.failed else size)
    if piece.size:
        parser.rest = Bytes(piece.data + size, parser.rest.size - size)
    return piece


cdef inline size_t take_number(Parser* parser, size_t size) noexcept nogil:
    """A number of 4 or 8 bytes."""
    cdef Bytes piece = take(parser, size)
    if parser.failed:
        return 0
    return load32(piece.data) if size == 4 else load64(piece.data)


cdef inline Bytes take_array(Parser* parser) noexcept nogil:
    """An array is its size in bytes, its content, and padding to a multiple of 8."""
    cdef Bytes content = take(parser, take_number(parser, 8))
    take(parser, -content.size % 8)
    return content


cdef inline BitVector take_bit_vector(Parser* parser) noexcept nogil:
    cdef BitVector vector
    cdef int _
    vector.bits = take_array(parser)
    vector.size = take_number(parser, 4)
    vector.ones = take_number(parser, 4)
    parser.failed |= vector.size > 8 * vector.bits.size
    # Marisa's indexes for rank and select.
    for _ in range(3):
        take_array(parser)
    return vector


cdef inline Parser start_marisa(Bytes marisa) noexcept nogil:
    cdef Parser parser = Parser(marisa, False)
    cdef const uint8_t* signature = take(&parser, SIGNATURE_BYTES).data
    if not parser.failed:
        parser.failed = memcmp(signature, b"We love Marisa.", SIGNATURE_BYTES) != 0
    return parser


cdef inline MarisaNodes take_nodes(Parser* parser) noexcept nogil:
    cdef MarisaNodes nodes
    nodes.shape = take_bit_vector(parser)
    nodes.terminals = take_bit_vector(parser)
    nodes.links = take_bit_vector(parser)
    nodes.labels = take_array(parser)
    cdef size_t count = nodes.labels.size
    parser.failed |= not (
        0 < count == nodes.shape.ones == nodes.links.size and nodes.shape.size == 2 * count + 2
    )
    return nodes
