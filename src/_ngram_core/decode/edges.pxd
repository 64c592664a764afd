# A tree's edges: a hash table from (node, symbol) to child. Node 0 is the root, so 0 is no child.

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from _ngram_core.base.bits cimport extend_hash


cdef struct Edge:
    uint64_t key
    uint32_t child


# All zeros is an empty table; its owner frees `slots`.
cdef struct Edges:
    Edge* slots
    size_t capacity
    size_t size


cdef inline Edge* edge_slot(const Edges* edges, uint64_t key) noexcept nogil:
    cdef size_t at = extend_hash(0, key) & edges.capacity - 1
    while edges.slots[at].child and edges.slots[at].key != key:
        at = (at + 1) & edges.capacity - 1
    return edges.slots + at


cdef inline uint32_t child_of(const Edges* edges, uint32_t node, uint32_t symbol) noexcept nogil:
    return edge_slot(edges, <uint64_t>node << 32 | symbol).child if edges.size else 0


cdef inline int add_edge(
    Edges* edges, uint32_t node, uint32_t symbol, uint32_t child
) except -1 nogil:
    cdef Edges old = edges[0]
    cdef Edge* slot
    cdef size_t i
    if 2 * edges.size >= edges.capacity:
        slot = <Edge*>calloc(max(2 * old.capacity, <size_t>1024), sizeof(Edge))
        if slot == NULL:
            with gil:
                raise MemoryError()
        edges.slots, edges.capacity = slot, max(2 * old.capacity, <size_t>1024)
        for i in range(old.capacity):
            if old.slots[i].child:
                edge_slot(edges, old.slots[i].key)[0] = old.slots[i]
        free(old.slots)
    slot = edge_slot(edges, <uint64_t>node << 32 | symbol)
    slot.key, slot.child = <uint64_t>node << 32 | symbol, child
    edges.size += 1
    return 0
