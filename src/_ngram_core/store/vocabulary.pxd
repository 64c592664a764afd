from _ngram_core.runtime.words cimport word_t
from _ngram_core.text.word_lookup cimport WordLookup


cdef class Vocabulary(WordLookup):
    cdef size_t size
    # Once asked for: every word's initials in ascending order, and the ids in that order.
    cdef object initials, by_initials

    cdef bytes spelling(self, word_t word)
    cdef starting_like(self, bytes prefix)
    cdef long long id_of(self, str word) except -1
