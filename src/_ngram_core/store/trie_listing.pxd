from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.store.entry cimport place_t
from _ngram_core.store.trie cimport Trie


cdef int list_successors(
    Trie trie, place_t context, int length, Buffer* words, Buffer* values
) except -1 nogil
