"""A kind of model that writes only `advance`: a full table of bigram probabilities."""

from libc.stdint cimport uint64_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.scorer cimport Scorer


cdef class BigramTable(Scorer):
    """Row 0 of `logprobs` is for the empty context, and row i + 1 follows the word i."""

    cdef const double[:, ::1] logprobs

    def __init__(self, logprobs):
        self.logprobs = logprobs
        self.order, self.vocabulary_size, self.state_size = 2, logprobs.shape[1], sizeof(uint64_t)

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef uint64_t row = min((<const uint64_t*>state)[0], self.vocabulary_size)
        logprob[0] = self.logprobs[row, word]
        (<uint64_t*>after)[0] = word + 1
        return 2 if row else 1
