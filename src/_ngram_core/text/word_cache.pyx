"""The commonest words' ids, close together. In a large vocabulary each has a page of its own."""

cimport cython
from libc.stdlib cimport calloc, free

from _ngram_core.runtime.words cimport word_t
from _ngram_core.text.word_lookup cimport INLINE_BYTES, MOST_TOKENS, WordLookup, Token, same_key


@cython.final
cdef class WordCache(WordLookup):
    """A cache of 2^bits slots in front of another word look-up. It is for one thread at a time."""

    def __cinit__(self, WordLookup words not None, int bits):
        self.words, self.shift = words, 64 - bits
        self.slots = <CachedWord*>calloc(1 << bits, sizeof(CachedWord))
        if self.slots == NULL:
            raise MemoryError()

    def __dealloc__(self):
        free(self.slots)

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        cdef Token missed[MOST_TOKENS]
        cdef size_t places[MOST_TOKENS + 1]
        cdef word_t found[MOST_TOKENS]
        cdef const CachedWord* slot
        cdef size_t i, misses = 0
        for i in range(count):
            slot = slot_for(self, tokens[i].key)
            ids[i], places[misses] = slot.word, i
            misses += not same_key(slot.key, tokens[i].key)
        if not misses:
            return 0
        for i in range(misses):
            missed[i] = tokens[places[i]]
        self.look_further(missed, misses, found)
        for i in range(misses):
            ids[places[i]] = found[i]
        return 0

    cdef int look_further(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        cdef CachedWord* slot
        cdef size_t i
        self.words.look_up(tokens, count, ids)
        for i in range(count):
            slot = slot_for(self, tokens[i].key)
            # Ids go by frequency. Less one, an unknown word and an empty slot come last.
            if <word_t>(ids[i] - 1) <= <word_t>(slot.word - 1) and tokens[i].length <= INLINE_BYTES:
                slot.key = tokens[i].key
                slot.word = ids[i]
        return 0
