cimport cython
from libc.stdint cimport int64_t, uint8_t

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.text.encoder cimport Encoder


cdef struct SentenceScore:
    double logprob
    double known_logprob  # without the unknown words
    int64_t tokens  # that were scored, so with </s> and without <s>
    int64_t unknown  # how many of those are <unk>


@cython.final
cdef class Workspace:
    cdef Scorer scorer
    cdef Encoder encoder
    # The encoder's output: the sentences' ids end to end, and where each sentence ends.
    cdef const word_t* words
    cdef const size_t* ends
    cdef size_t sentences
    # Each token's score and matched length, which both lie in `results`.
    cdef double* scores
    cdef uint8_t* matched
    cdef Buffer results
    # Whether the scores are plain probabilities rather than log10.
    cdef bint linear

    cdef int score_staged(self, int framing) except -1 nogil
    cdef int score_span(self, size_t start, size_t stop) except -1 nogil
    cdef int score_released(self, int framing) except -1
    cdef size_t first_scored(self, size_t sentence) noexcept nogil
    cdef double logprob(self, size_t i) noexcept nogil
    cdef double total(self, size_t sentence) noexcept nogil
    cdef double sum_scores(self, size_t start, size_t stop, bint known_only) noexcept nogil
    cdef SentenceScore summary(self, size_t sentence) noexcept nogil
