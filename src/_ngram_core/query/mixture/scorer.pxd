cimport cython
from libc.stdint cimport uint32_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.scorer cimport Scorer


# A word of the mixture in one component: its id there, and its share of that id's probability.
# Several words have one id if it is their class, or if it is <unk> and the component lacks them.
cdef struct Link:
    word_t word
    float share


@cython.final
cdef class Component:
    cdef Scorer scorer
    cdef double weight
    cdef const Link[::1] links
    cdef size_t state_offset

    # Once asked for: the words by their id here, their running shares, and each id's largest.
    cdef const uint32_t[::1] members, member_starts
    cdef const double[::1] running_shares
    cdef const float[::1] largest_shares

    cdef int index_members(self) except -1
    cdef int add_likely(self, const char* state, double least, list words) except -1
    cdef word_t member(self, word_t word, double fraction) noexcept


@cython.final
cdef class Mixture(Scorer):
    cdef tuple components
    cdef void** parts
    cdef int part_count
