# Operations on a whole beam of hypotheses.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from _ngram_core.runtime.bits cimport extend_hash
from _ngram_core.runtime.buffer cimport Buffer, reserve
from _ngram_core.search.ctc.prefix_tree cimport Hypothesis, Node, PrefixTree, mass, node_at


# A group of hypotheses with one key. Whoever takes a slot gives it a mass above 0.
cdef struct Slot:
    uint64_t key
    double mass
    uint32_t place


# A hash table of groups. Its keys are hashes already.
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


cdef inline void move_best_ahead(Hypothesis* items, size_t count, size_t wanted) noexcept nogil:
    """Put the `wanted` best in front, the worst of them last, by quickselect."""
    cdef Py_ssize_t left, right, low = 0, high = count - 1, last = wanted - 1
    cdef double pivot
    while low < high:
        pivot, left, right = mass(items + last), low, high
        while left <= right:
            while mass(items + left) > pivot:
                left += 1
            while mass(items + right) < pivot:
                right -= 1
            if left <= right:
                items[left], items[right] = items[right], items[left]
                left, right = left + 1, right - 1
        low = left if right < last else low
        high = right if last < left else high


cdef inline size_t recombine(
    PrefixTree tree, Hypothesis* items, size_t count, Buffer* scratch
) except? 0 nogil:
    """Keep the best hypothesis for each recombination key, and return their number."""
    cdef KeyTable table
    cdef Slot* slot
    cdef size_t i, kept = 0
    clear_table(&table, scratch, count)
    for i in range(count):
        slot = slot_for(&table, node_at(tree, items[i].node).recombination_key)
        if not slot.mass:
            slot.place = kept
            kept += 1
        if mass(items + i) > slot.mass:
            slot.mass = mass(items + i)
            items[slot.place] = items[i]
    return kept


cdef inline uint64_t last_two_labels(const Node* node) noexcept nogil:
    return extend_hash(0, (<uint64_t>node.parent_label << 32) | node.label)


cdef inline int note_shares(
    PrefixTree tree, Hypothesis* items, size_t count, Buffer* scratch
) except -1 nogil:
    """Note in each emission how much of the beam agrees on its last two labels."""
    cdef KeyTable table
    cdef Slot* slot
    cdef double total = 0
    cdef size_t i
    clear_table(&table, scratch, count)
    for i in range(count):
        total += mass(items + i)
        slot = slot_for(&table, last_two_labels(node_at(tree, items[i].node)))
        slot.mass += mass(items + i)
    for i in range(count):
        slot = slot_for(&table, last_two_labels(node_at(tree, items[i].node)))
        items[i].emission.share = max(items[i].emission.share, slot.mass / total)
    return 0
