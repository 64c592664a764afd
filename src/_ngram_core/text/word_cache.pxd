cimport cython
from libc.stdint cimport uint64_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.text.word_lookup cimport Key, WordLookup, Token, same_key, set_string_token


cdef struct CachedWord:
    Key key  # all zeros in an empty slot
    word_t word  # its id


@cython.final
cdef class WordCache(WordLookup):
    cdef WordLookup words
    cdef CachedWord* slots
    # What takes a 64-bit hash down to a slot's number.
    cdef int shift

    cdef int look_further(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil


cdef inline CachedWord* slot_for(WordCache cache, Key key) noexcept nogil:
    cdef uint64_t golden_ratio = 0x9E3779B97F4A7C15ULL
    return cache.slots + (((key.low + key.high) * golden_ratio) >> cache.shift)


cdef inline long long cached_id(WordCache cache, str word) except -1:
    cdef Token token
    cdef word_t found
    set_string_token(&token, word)
    cdef const CachedWord* slot = slot_for(cache, token.key)
    if same_key(slot.key, token.key):
        return slot.word
    cache.look_further(&token, 1, &found)
    return found
