cimport cython
from libc.stdint cimport uint32_t

from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.store.vocabulary cimport Vocabulary


# The next word's distribution, in sparse form: the words that are listed for a context, and for all
# others a back-off to the distribution after a shorter context, which lists those words too.
@cython.final
cdef class Distribution:
    # The listed words, whose ids ascend, and their log10 probabilities.
    cdef size_t size
    cdef word_t* words
    cdef double* logprobs
    # Any other word gets `backoff` plus its log10 in `shorter`. With None it is impossible.
    cdef Distribution shorter
    cdef double backoff
    # It lists every word, and all but <s> have the same probability.
    cdef bint is_flat
    # The first `ranked` positions by falling probability.
    cdef uint32_t* ranks
    cdef size_t ranked

    # What the sampler keeps here, which is valid for these two settings.
    cdef double temperature
    cdef bint with_unknown
    cdef double* cumulative  # the running mass of the listed words
    cdef double log_proposal  # their mass, plus the whole of the backed-off mass
    cdef double own_share  # the listed words' share of that
    cdef double log_total  # the true mass, or NaN until it is needed

    @staticmethod
    cdef Distribution of_all_words(size_t size)

    @staticmethod
    cdef Distribution of_words(const word_t[::1] words)

    cdef Distribution cut_to(self, size_t size)
    cdef Distribution finish(self)
    cdef Py_ssize_t position(self, word_t word) noexcept
    cdef double logprob(self, word_t word) noexcept
    cdef void write_dense(self, double* logprobs, size_t vocabulary_size) noexcept
    cdef int rank_more(self) except -1
    cdef list best(self, Vocabulary vocabulary, size_t count, bytes prefix)


# How far a ranking has come in one distribution of a back-off chain.
cdef struct RankCursor:
    void* source  # the Distribution
    size_t next  # an index into its `ranks`
    double offset  # the sum of the back-offs that lead to it


# Yields the possible words by falling probability, ties by id. It borrows the distribution.
cdef struct Ranking:
    int cursor_count
    RankCursor cursors[MAX_ORDER + 1]
    word_t word  # what `next_ranked` found last
    double logprob


cdef void start_ranking(Ranking* ranking, Distribution top) noexcept
cdef bint next_ranked(Ranking* ranking) except -1


cdef inline size_t first_above(const double* cumulative, size_t size, double mass) noexcept:
    """The first position whose cumulative mass exceeds `mass`, or the last."""
    cdef size_t half, low = 0
    while size > 1:
        half = size // 2
        low += half if cumulative[low + half - 1] <= mass else 0
        size -= half
    return low
