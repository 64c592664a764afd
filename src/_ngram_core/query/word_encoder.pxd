cimport cython

from _ngram_core.runtime.words cimport word_t


@cython.final
cdef class WordEncoder:
    cdef object make_encoder, vocabulary
    # An encoder that no call is using, or None.
    cdef object spare
    # The ids of recent words.
    cdef dict known

    # Returns word_t values.
    cdef bytes ids(self, word)


cdef inline size_t id_count(bytes ids) noexcept:
    return len(ids) // sizeof(word_t)


cdef inline word_t id_at(bytes ids, size_t position) noexcept:
    return (<const word_t*><const char*>ids)[position]
