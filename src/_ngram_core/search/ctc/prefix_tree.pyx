"""The tree of the label sequences that a search has tried, so that each is scored only once.

Collecting keeps only the nodes that lead to a hypothesis, and moves the root down to the last node
that all hypotheses share. So the tree stays small however long the input is.
"""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memmove, memset

from _ngram_core.runtime.buffer cimport Buffer, push, reserve
from _ngram_core.runtime.words cimport MISSING

PATH_ITEM = np.dtype(
    {
        "names": ["label", "start", "end", "share", "doubt", "gain"],
        "formats": ["u4", "i8", "i8", "f4", "f4", "f8"],
    },
    align=True,
)


cdef enum:
    # Hypotheses that parted from the best one more labels ago than this are dropped. They could
    # otherwise go on side by side for ever, and nothing after their fork would be committed.
    LONGEST_FORK = 1000


@cython.final
cdef class PrefixTree:
    def __dealloc__(self):
        free(self.nodes.data)
        free(self.states.data)
        free(self.counts.data)
        free(self.committed.data)

    cdef uint32_t shared_node(self, const Hypothesis* beam, size_t count) except? 0 nogil:
        """Return the last node that all hypotheses share, and at which a text may end.

        Afterwards `counts` has the number of hypotheses at or under each node.
        """
        cdef size_t i, size = node_count(self)
        cdef uint32_t* counts = <uint32_t*>reserve(&self.counts, size * sizeof(uint32_t))
        cdef uint32_t shared = 0
        memset(counts, 0, size * sizeof(uint32_t))
        for i in range(count):
            counts[beam[i].node] += 1
        for i in range(size - 1, 0, -1):
            counts[node_at(self, i).parent] += counts[i]
            if counts[i] == count and not shared and state_of(self, i).may_end:
                shared = i
        return shared

    cdef size_t drop_stragglers(self, Hypothesis* beam, size_t count) except? 0 nogil:
        """Keep the hypotheses that parted from the first, the best, lately. Return their number."""
        cdef uint32_t number, fork = beam[0].node
        cdef size_t _, i, kept = 0
        for _ in range(<size_t>LONGEST_FORK):
            if not fork:
                return count
            fork = node_at(self, fork).parent
        for i in range(count):
            number = beam[i].node
            while number > fork:
                number = node_at(self, number).parent
            if number == fork:
                beam[kept] = beam[i]
                kept += 1
        return kept

    cdef size_t collect(self, Hypothesis* beam, size_t count) except? 0 nogil:
        """Free what the hypotheses do not need, renumber them, and return how many are left."""
        count = self.drop_stragglers(beam, count)
        cdef uint32_t root = self.shared_node(beam, count)
        cdef const PathItem* last
        self.append_path(&self.committed, root, NULL)
        if self.committed.size:
            last = <PathItem*>(self.committed.data + self.committed.size) - 1
            self.committed_until = last.emission.end
        self.forget(0)

        # Each count of a node that stays is overwritten by the node's new number.
        cdef uint32_t* numbers = <uint32_t*>self.counts.data
        cdef size_t i, state_size, kept = 0, states_size = 0
        cdef Node* node
        for i in range(root, node_count(self)):
            if not numbers[i]:
                continue
            state_size = state_of(self, i).size
            memmove(self.states.data + states_size, state_of(self, i), state_size)
            node = node_at(self, kept)
            memmove(node, node_at(self, i), sizeof(Node))
            node.state, node.first_child = states_size, 0
            if kept:
                node.parent = numbers[node.parent]
                node.next_sibling = node_at(self, node.parent).first_child
                node_at(self, node.parent).first_child = kept
            else:
                node.parent = 0
            numbers[i] = kept
            kept += 1
            states_size += state_size
        self.nodes.size, self.states.size = kept * sizeof(Node), states_size
        for i in range(count):
            beam[i].node = numbers[beam[i].node]
        return count

    cdef int append_path(self, Buffer* path, uint32_t number, const Emission* last) except -1 nogil:
        """Append the labels from the root to a node. Its own is left out if `last` is NULL."""
        cdef size_t i, first = path.size // sizeof(PathItem)
        cdef const Emission* emission = last
        cdef int64_t next_start = 1LL << 62
        cdef PathItem* item
        cdef const Node* node
        while True:
            node = node_at(self, number)
            if emission != NULL and node.label != MISSING:
                item = <PathItem*>push(path, sizeof(PathItem))
                item[0] = PathItem(node.label, emission[0], log(node.gain))
                # Nodes are shared by paths with other timings, which must not make labels overlap.
                item.emission.end = min(emission.end, next_start)
                item.emission.start = next_start = min(emission.start, item.emission.end - 1)
            if not number:
                break
            number, emission = node.parent, &node.parent_emission
        cdef PathItem* items = <PathItem*>path.data
        cdef size_t stop = path.size // sizeof(PathItem)
        for i in range((stop - first) // 2):
            items[first + i], items[stop - 1 - i] = items[stop - 1 - i], items[first + i]
        cdef int64_t earliest = self.committed_until
        for i in range(first, stop):
            items[i].emission.start = max(items[i].emission.start, earliest)
            earliest = max(items[i].emission.end, items[i].emission.start + 1)
            items[i].emission.end = earliest
        return 0

    cdef object path(self, uint32_t number, const Emission* last):
        """Return a node's labels and their emissions, but for the forgotten ones, as an array."""
        cdef size_t size = self.committed.size
        try:
            reserve(&self.committed, 0)
            self.append_path(&self.committed, number, last)
            items = np.frombuffer(self.committed.data[:self.committed.size], PATH_ITEM)
            return items[self.to_forget:]
        finally:
            self.committed.size = size

    cdef void forget(self, size_t count) noexcept nogil:
        """Leave so many more labels out of every path. All hypotheses must share them."""
        self.to_forget += count
        cdef size_t size = min(self.to_forget * sizeof(PathItem), self.committed.size)
        if size:
            self.committed.size -= size
            memmove(self.committed.data, self.committed.data + size, self.committed.size)
            self.to_forget -= size // sizeof(PathItem)
