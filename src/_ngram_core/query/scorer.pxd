from libc.stdint cimport int64_t, uint8_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.layer cimport Layer


cdef enum:
    STEPS_AT_ONCE = 64


# Up to STEPS_AT_ONCE steps, whose cache misses overlap. The strides are in bytes.
cdef struct Steps:
    size_t count
    const char* states
    size_t state_stride
    const int64_t* words
    char* after
    size_t after_stride
    double* logprobs


# A state is `state_size` bytes, a multiple of 8. All zeros is the empty context, and states with
# equal futures have equal bytes.
cdef class Scorer:
    cdef readonly int order
    cdef readonly size_t vocabulary_size
    cdef readonly size_t state_size
    # The trie's look-ups take the GIL, so releasing it around them only slows them down.
    cdef readonly bint needs_gil
    # `score_tokens` gives plain probabilities, not log10, so that a sentence takes one logarithm.
    cdef bint linear

    # Each <s> starts a new sentence, and its own score means nothing.
    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil

    # A hint that `advance` will soon be called with these.
    cdef void expect(self, const void* state, word_t word) noexcept nogil

    # Returns the matched length. `after` may not overlap `state`.
    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil
    cdef int advance_all(self, const Steps* batch) except -1 nogil

    cdef Layer next_words(self, const void* state)
    # It may leave out all but the `count` likeliest words.
    cdef Layer likeliest_words(self, const void* state, size_t count)
    # It lists only these words, which ascend.
    cdef Layer next_among(self, const void* state, const word_t[::1] words)
    cdef bytes state_from(self, const word_t* context, Py_ssize_t length)
    cdef bytes state_after(self, const word_t[::1] context)
