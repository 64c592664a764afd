"""Listing the keys of any marisa trie, links and tail included, as files of format 1 have them.

The marisa-trie package could do this, but it is slower, and it crashes on forged bytes.
"""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free

from _ngram_core.runtime.buffer cimport Buffer, append, push
from _ngram_core.runtime.words cimport MISSING
from _ngram_core.store.marisa_layout cimport (
    BitVector, MarisaNodes, Parser, start_marisa, take, take_array, take_bit_vector, take_nodes,
    take_number,
)
from _ngram_core.store.packed cimport SPARE_BYTES, Bytes, bytes_of, packed_at


cdef enum:
    # Format 1 nests up to three tries.
    MAX_TRIES = 3


cdef inline bint bit_at(const BitVector* vector, size_t position) noexcept:
    return position < vector.size and (vector.bits.data[position // 8] >> (position % 8)) & 1


cdef int require(bint holds) except -1:
    if not holds:
        raise ValueError("a marisa trie is malformed")
    return 0


@cython.final
cdef class LinkedTrie:
    """One of the nested tries. A link is a node of the next trie, or else an offset in the tail."""

    cdef MarisaNodes nodes
    cdef uint32_t[::1] parents, links
    cdef LinkedTrie next_trie
    cdef Bytes tail
    cdef BitVector tail_ends

    cdef int parse(self, Parser* parser, int tries_left) except -1:
        self.nodes = take_nodes(parser)
        # A link's low byte stands in place of the label. Its other bits are packed here.
        cdef Bytes high_bits = take_array(parser)
        cdef size_t width = take_number(parser, 4)
        take(parser, 12)
        self.tail = take_array(parser)
        self.tail_ends = take_bit_vector(parser)
        require(tries_left and not parser.failed and width <= 24)
        high_bits.size += SPARE_BYTES
        self.find_parents()
        self.links = np.full(len(self.parents), MISSING, np.uint32)
        cdef size_t node, count = 0
        for node in range(<size_t>len(self.links)):
            if bit_at(&self.nodes.links, node):
                self.links[node] = (
                    (packed_at(high_bits, count, width) << 8) | self.nodes.labels.data[node]
                )
                count += 1
        if count and not self.tail.size:
            self.next_trie = LinkedTrie()
            self.next_trie.parse(parser, tries_left - 1)
        return 0

    cdef int find_parents(self) except -1:
        cdef size_t bit, parent = 0, child = 1, count = self.nodes.labels.size
        self.parents = np.zeros(count, np.uint32)
        for bit in range(2, self.nodes.shape.size):
            if bit_at(&self.nodes.shape, bit):
                require(parent < child < count)
                self.parents[child] = parent
                child += 1
            else:
                parent += 1
        return require(child == count)

    cdef int spell_node(self, size_t node, Buffer* text, size_t most) except -1:
        """Add the bytes that lead to a node from its parent, until `text` has `most`."""
        cdef size_t link = self.links[node]
        if link == MISSING:
            (<uint8_t*>push(text, 1))[0] = self.nodes.labels.data[node]
        elif self.next_trie is not None:
            # The next trie holds them backwards, so they are read on the way up to its root.
            require(0 < link < <size_t>len(self.next_trie.parents))
            while link and text.size < most:
                self.next_trie.spell_node(link, text, most)
                link = self.next_trie.parents[link]
        else:
            while True:
                require(link < self.tail.size)
                (<uint8_t*>push(text, 1))[0] = self.tail.data[link]
                if bit_at(&self.tail_ends, link) or text.size >= most:
                    break
                link += 1
        return 0


def list_keys(const uint8_t[::1] marisa not None, size_t longest, size_t most_bytes):
    """Return the keys in the trie's own order, as their text, their uint32 bounds and their ids.

    A key is cut short soon after `longest` bytes. Raise ValueError if the trie is malformed, or
    its keys take more than `most_bytes`.
    """
    cdef Parser parser = start_marisa(bytes_of(marisa))
    cdef LinkedTrie trie = LinkedTrie()
    trie.parse(&parser, MAX_TRIES)
    cdef size_t node, keys = 0, count = len(trie.parents)
    # Siblings are adjacent, so each node's first child is enough to walk the trie depth first.
    cdef uint32_t[::1] first_children = np.zeros(count, np.uint32)
    cdef uint32_t[::1] node_ids = np.empty(count, np.uint32), lengths = np.zeros(count, np.uint32)
    for node in range(count - 1, 0, -1):
        first_children[trie.parents[node]] = node
    for node in range(count):
        node_ids[node] = keys
        keys += bit_at(&trie.nodes.terminals, node)
    cdef uint32_t[::1] bounds = np.zeros(keys + 1, np.uint32), ids = np.empty(keys, np.uint32)
    cdef Buffer key = Buffer(NULL, 0, 0), text = Buffer(NULL, 0, 0)
    node = keys = 0
    try:
        append(&key, b"", 0)
        append(&text, b"", 0)
        while True:
            if bit_at(&trie.nodes.terminals, node):
                require(text.size + key.size <= most_bytes)
                append(&text, key.data, key.size)
                ids[keys], bounds[keys + 1] = node_ids[node], text.size
                keys += 1
            if first_children[node]:
                node = first_children[node]
            else:
                while node and (node + 1 == count or trie.parents[node + 1] != trie.parents[node]):
                    node = trie.parents[node]
                if not node:
                    return np.frombuffer(text.data[:text.size], np.uint8), bounds.base, ids.base
                node += 1
            key.size = lengths[trie.parents[node]]
            if key.size < longest:
                trie.spell_node(node, &key, longest)
            lengths[node] = key.size
    finally:
        free(key.data)
        free(text.data)
