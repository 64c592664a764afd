# The contract between a kind of model and everything that uses one.
#
# A kind subclasses Scorer, sets the three sizes and writes `advance`. Every other method has a
# default in scorer.pyx, which a kind overrides where it knows a quicker way.
#
# A state is `state_size` bytes, a multiple of 8. All zeros is the empty context, and states with
# equal futures have equal bytes. Callers check word ids, but a state may hold any bytes.
# Threads share a scorer, and methods that return -1 have set an exception.

from libc.math cimport M_LN10, M_LOG10E, exp, log
from libc.stdint cimport int64_t, uint8_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.distribution cimport Distribution


cdef enum:
    STEPS_AT_ONCE = 64
    # ARPA files write this for the log10 of 0.
    ARPA_ZERO = -99


# The arguments of `advance_many`: arrays with an item for each step.
cdef struct StepBatch:
    size_t count  # at most STEPS_AT_ONCE
    const char* states
    size_t state_stride  # in bytes; 0 if all the steps start from one state
    const int64_t* words
    char* after  # gets the states after the words
    size_t after_stride  # in bytes
    double* logprobs  # gets the words' log10 probabilities


cdef class Scorer:
    # Only the last order - 1 words of a context affect a score.
    cdef readonly int order
    cdef readonly size_t vocabulary_size
    cdef readonly size_t state_size

    # True by default. Without it a model has no perplexity, and cannot be sampled or mixed.
    cdef readonly bint sums_to_one
    # `score_tokens` gives plain probabilities, not log10, so that a sentence takes one logarithm.
    cdef bint linear

    # Start: the state after some words. A sentence starts after <s> alone.
    cdef bytes state_from(self, const word_t* context, Py_ssize_t length)
    cdef bytes state_after(self, const word_t[::1] context)
    # The state that stands for one of an earlier import of the same file, or None if it is not one.
    cdef bytes equivalent_state(self, bytes other)

    # Advance: write a word's log10 probability, which is -inf for <s>, and the state after it.
    # Return the length of the longest n-gram that matched. `after` may not overlap `state`.
    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil
    cdef int advance_many(self, const StepBatch* batch) except -1 nogil
    # A hint that `advance` will soon be called with these.
    cdef void prefetch(self, const void* state, word_t word) noexcept nogil
    # Advance over <s> as KenLM does, which scores it like any other word of an ARPA file.
    # `start_logprob` is None, or maps a context's ids to the imported file's number for <s>.
    cdef int advance_literal_start(
        self, const void* state, start_logprob, void* after, double* logprob
    ) except -1

    # Score sentences that lie end to end. Each <s> starts one, and its own score means nothing.
    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil

    # What the model stores for an n-gram of at most `order` words, or NaN if it lists none.
    cdef double stored_value(self, const word_t* words, int length) except? -1 nogil

    # The distribution of the next word.
    cdef Distribution next_words(self, const void* state)
    # The same, but it may leave out all but the `count` likeliest words.
    cdef Distribution likeliest_words(self, const void* state, size_t count)
    # The same, but it lists only these words, whose ids ascend.
    cdef Distribution next_among(self, const void* state, const word_t[::1] words)
    # If the distribution is a weighted sum, a Distribution for each term; otherwise None.
    # The sampler then draws from one term, and `word_in_term` turns that term's id into a word.
    cdef list next_terms(self, const void* state)
    cdef double term_weight(self, size_t term) noexcept
    cdef word_t word_in_term(self, size_t term, word_t drawn, double random) noexcept


cdef inline double to_log10(double probability) noexcept nogil:
    # Several times quicker than log10, and as good to the last digit or two.
    return log(probability) * M_LOG10E


cdef inline double from_log10(double logprob) noexcept nogil:
    return exp(logprob * M_LN10)
