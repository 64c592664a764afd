from _ngram_core.base.words cimport word_t
from _ngram_core.text.lexicon cimport Key, Lexicon


cdef struct RecentWord:
    Key key
    word_t word


cdef class Vocabulary(Lexicon):
    cdef size_t size
    # A lone look-up has no others to overlap with, so `id_of` keeps a small cache, under the GIL.
    cdef RecentWord* recent

    cdef bytes spelling(self, word_t word)
    cdef long long id_of(self, str word) except -1
