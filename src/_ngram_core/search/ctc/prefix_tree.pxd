cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.search.ctc.text_scorer cimport TextState


# When a label was emitted: the frames `start:end`.
cdef struct Emission:
    int64_t start
    int64_t end
    # The most that hypotheses with the same last two labels had of the beam's mass since then.
    float share
    # The recogniser's doubt since then: minus the log probability of each frame's best label.
    float doubt


# A sequence of labels. Children come after their parents, and node 0 is the root, so 0 is no child.
cdef struct Node:
    # What the text's score multiplies a mass by on the way from the parent.
    double gain
    uint64_t recombination_key
    # The offset of its `TextState`.
    size_t state
    uint32_t parent
    uint32_t first_child
    uint32_t next_sibling
    # The root of a new tree has MISSING.
    uint32_t label
    uint32_t parent_label
    # Its place among the next hypotheses, if it has one.
    uint32_t place
    # It stands only as part of a hotword.
    uint8_t overrules
    # A word is under way, so a delimiter would end it.
    uint8_t in_word
    # The share of its mass that counts when the pruning threshold is set from the best mass.
    double pruning_share
    # The largest mass that ever came from the parent, and the parent's emission on that path.
    double peak
    Emission parent_emission


cdef struct Hypothesis:
    # The mass of the paths that end in a blank, and of those that end in the node's label.
    double after_blank
    double after_label
    uint32_t node
    Emission emission


cdef struct PathItem:
    uint32_t label
    Emission emission
    # What the label added to the text's score.
    double gain


@cython.final
cdef class PrefixTree:
    cdef Buffer nodes, states, counts
    # The labels above the root, which no frame can change any more.
    cdef Buffer committed
    cdef int64_t committed_until
    # How many labels after those the caller has asked to forget.
    cdef size_t to_forget

    cdef size_t collect(self, Hypothesis* beam, size_t count) except? 0 nogil
    cdef uint32_t shared_node(self, const Hypothesis* beam, size_t count) except? 0 nogil
    cdef size_t drop_stragglers(self, Hypothesis* beam, size_t count) except? 0 nogil
    cdef int append_path(self, Buffer* path, uint32_t number, const Emission* last) except -1 nogil
    cdef object path(self, uint32_t number, const Emission* last)
    cdef void forget(self, size_t count) noexcept nogil


cdef inline Node* node_at(PrefixTree tree, uint32_t number) noexcept nogil:
    return <Node*>tree.nodes.data + number


cdef inline const TextState* state_of(PrefixTree tree, uint32_t number) noexcept nogil:
    return <const TextState*>(tree.states.data + node_at(tree, number).state)


cdef inline size_t node_count(PrefixTree tree) noexcept nogil:
    return tree.nodes.size // sizeof(Node)


cdef inline double mass(const Hypothesis* hypothesis) noexcept nogil:
    return hypothesis.after_blank + hypothesis.after_label
