from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.query.ngram.walk cimport NgramWalker


# One suffix of a state's context. `word` is the suffix's first word.
cdef struct Suffix:
    uint64_t hash
    double weight
    uint32_t slot
    word_t word


cdef struct Context:
    # Words seen, at most order - 1. It stays 0 under a rule that does not need it.
    uint32_t history
    # suffixes[i] has i + 1 words. Only the first order - 1 exist in memory.
    uint32_t depth
    Suffix suffixes[MAX_ORDER]


cdef inline int depth_of(const Context* state, int order) noexcept nogil:
    """A state that was unpickled or unpacked may hold any bytes."""
    return min(state.depth, <uint32_t>order - 1)


cdef class NgramStepper(NgramWalker):
    cdef int find_successors(
        self, const Context* state, int depth, word_t* words, size_t count, double* values
    ) except -1
