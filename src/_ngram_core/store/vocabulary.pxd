from _ngram_core.base.words cimport word_t
from _ngram_core.text.lexicon cimport Lexicon


cdef class Vocabulary(Lexicon):
    cdef size_t size

    cdef bytes spelling(self, word_t word)
    cdef long long id_of(self, str word) except -1
