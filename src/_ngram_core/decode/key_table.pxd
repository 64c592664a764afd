# A hash table for grouping one frame's hypotheses by a key that is itself a hash.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from _ngram_core.base.buffer cimport Buffer, reserve


# Whoever takes a slot gives it a mass above 0.
cdef struct Slot:
    uint64_t key
    double mass
    uint32_t place


cdef struct KeyTable:
    Slot* slots
    size_t mask


cdef inline int clear_table(KeyTable* table, Buffer* memory, size_t keys) except -1 nogil:
    """Make an empty table in `memory`, with room for so many keys."""
    cdef size_t capacity = 4
    while capacity < 3 * keys:
        capacity *= 2
    cdef Slot* slots = <Slot*>reserve(memory, capacity * sizeof(Slot))
    memset(slots, 0, capacity * sizeof(Slot))
    table[0] = KeyTable(slots, capacity - 1)
    return 0


cdef inline Slot* slot_for(const KeyTable* table, uint64_t key) noexcept nogil:
    """Return the key's slot, whose mass is 0 if the key is new."""
    cdef size_t index = key & table.mask
    while table.slots[index].mass and table.slots[index].key != key:
        index = (index + 1) & table.mask
    table.slots[index].key = key
    return table.slots + index
