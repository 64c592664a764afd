cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from _ngram_core.base.buffer cimport Buffer
from _ngram_core.base.words cimport word_t
from _ngram_core.query.rewriter cimport Rewriter
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.state cimport State
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.encoder cimport Encoder


cdef struct SentenceScore:
    double logprob
    double known_logprob
    int64_t tokens
    int64_t unknown


@cython.final
cdef class Workspace:
    cdef Scorer scorer
    cdef Encoder encoder
    cdef Buffer results
    cdef const word_t* words
    cdef const size_t* ends
    cdef size_t sentences
    cdef double* scores
    cdef uint8_t* matched

    cdef int score_staged(self, int framing) except -1 nogil
    cdef int score_span(self, size_t start, size_t stop) except -1 nogil
    cdef int score_released(self, int framing) except -1
    cdef size_t first_scored(self, size_t sentence) noexcept nogil
    cdef double logprob(self, size_t i) noexcept nogil
    cdef double total(self, size_t sentence, bint known_only) noexcept nogil
    cdef SentenceScore summary(self, size_t sentence) noexcept nogil


cdef class Frontend:
    cdef Scorer scorer
    cdef Vocabulary words
    cdef object make_encoder
    # None unless words must go through the encoder: to be normalised, or as a tokeniser's integers.
    cdef Rewriter rewriter
    cdef State sentence_start
    cdef uint64_t identity
    cdef Workspace spare
    cdef object last_result, older_result

    cdef Scorer open_scorer(self)
    cdef Workspace take_workspace(self)
    cdef void keep_workspace(self, Workspace workspace) noexcept
    cdef long long word_id(self, word) except -1
    cdef State state_from(self, const word_t* context, size_t length)
    cdef Workspace encode_literally(self, tokens)
    cdef tuple take_steps(self, Scorer scorer, State state, bytes ids)
    cdef tuple take_step(self, State state, word)
