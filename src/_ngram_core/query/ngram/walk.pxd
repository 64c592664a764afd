from _ngram_core.query.ngram.rules cimport Backoff, Counting
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.store.index cimport Index
from _ngram_core.store.trie cimport Trie


cdef class NgramWalker(Scorer):
    cdef Index index
    cdef Trie trie
    cdef bint counts
    cdef Counting counting
    cdef Backoff backoff
