cimport cython

from _ngram_core.runtime.words cimport word_t


@cython.final
cdef class Rewriter:
    cdef object make_encoder, vocabulary, spare
    cdef dict known

    # Returns word_t values.
    cdef bytes ids(self, word)


cdef inline size_t id_count(bytes ids) noexcept:
    return len(ids) // sizeof(word_t)


cdef inline word_t id_at(bytes ids, size_t position) noexcept:
    return (<const word_t*><const char*>ids)[position]
