cimport cython
from libc.stdint cimport uint32_t

from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.store.vocabulary cimport Vocabulary


# The distribution after a context: the words listed for it, over the distribution that it backs
# off to. Each word listed in a layer is also listed in the one below.
@cython.final
cdef class Layer:
    cdef size_t size
    cdef word_t* words
    cdef double* logprobs
    cdef Layer below
    cdef double backoff
    # It lists every word, and all but <s> have the same probability.
    cdef bint is_flat
    # The first `ranked` positions by falling probability.
    cdef uint32_t* ranks
    cdef size_t ranked

    # The sampler's notes, valid for the settings that it last saw here.
    cdef double* cumulative
    cdef double temperature
    cdef bint with_unknown
    cdef double own_share
    cdef double log_proposal
    cdef double log_total

    @staticmethod
    cdef Layer of_all_words(size_t size)

    @staticmethod
    cdef Layer of_words(const word_t[::1] words)

    cdef Layer cut_to(self, size_t size)
    cdef Layer finish(self)
    cdef Py_ssize_t position(self, word_t word) noexcept
    cdef double logprob(self, word_t word) noexcept
    cdef void write_dense(self, double* logprobs, size_t vocabulary_size) noexcept
    cdef int rank_more(self) except -1
    cdef list best(self, Vocabulary vocabulary, size_t count, bytes prefix)


cdef struct RankCursor:
    void* layer
    size_t next
    double offset


# Yields a distribution's possible words by falling probability, ties by id. It borrows the layer.
cdef struct Ranking:
    int layer_count
    RankCursor cursors[MAX_ORDER + 1]
    word_t word
    double logprob


cdef void start_ranking(Ranking* ranking, Layer top) noexcept
cdef bint next_ranked(Ranking* ranking) except -1


cdef inline size_t first_above(const double* cumulative, size_t size, double mass) noexcept:
    """The first position whose cumulative mass exceeds `mass`, or the last."""
    cdef size_t half, low = 0
    while size > 1:
        half = size // 2
        low += half if cumulative[low + half - 1] <= mass else 0
        size -= half
    return low
