"""The base class of every kind of model, with a default for each method but `advance`."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from _ngram_core.runtime.words cimport BOS, word_t
from _ngram_core.query.distribution cimport Distribution
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_lookup cimport utf8_of


cdef class Scorer:
    """A language model over word ids. scorer.pxd says what each method must do."""

    def __cinit__(self):
        self.sums_to_one = True

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef void prefetch(self, const void* state, word_t word) noexcept nogil:
        pass

    cdef int advance_many(self, const StepBatch* batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            self.prefetch(batch.states + i * batch.state_stride, batch.words[i])
        for i in range(batch.count):
            self.advance(
                batch.states + i * batch.state_stride, batch.words[i],
                batch.after + i * batch.after_stride, batch.logprobs + i,
            )
        return 0

    cdef int advance_literal_start(
        self, const void* state, start_logprob, void* after, double* logprob
    ) except -1:
        cdef bytes empty = bytes(self.state_size)
        self.advance(<const char*>empty, BOS, after, logprob)
        logprob[0] = ARPA_ZERO
        return 1

    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil:
        cdef char* two_states = <char*>calloc(2 * self.state_size + 1, 1)
        if two_states == NULL:
            with gil:
                raise MemoryError()
        cdef char* state = two_states
        cdef char* after = two_states + self.state_size
        cdef size_t i
        try:
            for i in range(count):
                if words[i] == BOS:
                    memset(state, 0, self.state_size)
                matched[i] = self.advance(state, words[i], after, scores + i)
                state, after = after, state
        finally:
            free(two_states)
        return 0

    cdef double stored_value(self, const word_t* words, int length) except? -1 nogil:
        return NAN

    cdef Distribution next_words(self, const void* state):
        cdef Distribution whole = Distribution.of_all_words(self.vocabulary_size)
        cdef bytearray after = bytearray(self.state_size)
        cdef size_t word
        for word in range(whole.size):
            self.advance(state, word, <char*>after, whole.logprobs + word)
        return whole.finish()

    cdef Distribution likeliest_words(self, const void* state, size_t count):
        return self.next_words(state)

    cdef Distribution next_among(self, const void* state, const word_t[::1] words):
        cdef Distribution whole = self.next_words(state), chosen = Distribution.of_words(words)
        cdef size_t i
        for i in range(chosen.size):
            chosen.logprobs[i] = whole.logprob(words[i])
        return chosen

    cdef list next_terms(self, const void* state):
        return None

    cdef double term_weight(self, size_t term) noexcept:
        return 1

    cdef word_t word_in_term(self, size_t term, word_t drawn, double random) noexcept:
        return drawn

    cdef bytes state_from(self, const word_t* context, Py_ssize_t length):
        cdef bytearray two_states = bytearray(2 * self.state_size)
        cdef char* state = two_states
        cdef char* after = state + self.state_size
        cdef double logprob
        cdef Py_ssize_t i
        for i in range(max(0, length - self.order + 1), length):
            self.advance(state, context[i], after, &logprob)
            state, after = after, state
        return state[:self.state_size]

    cdef bytes state_after(self, const word_t[::1] context):
        return self.state_from(&context[0] if len(context) else NULL, len(context))

    cdef bytes equivalent_state(self, bytes other):
        return None

    def check_file(self):
        """Raise ModelFileError if the model's file has changed since it was mapped.

        A kind that reads mapped memory overrides this, and also checks after each read.
        """

    def unigrams(self):
        """Return the log10 probability of every id in the empty context."""
        cdef bytes state = bytes(self.state_size)
        return self.next_words(<const char*>state).dense(self.vocabulary_size)

    def predict(
        self, const word_t[::1] context, Vocabulary vocabulary not None, size_t count,
        str start not None,
    ):
        """Return the likeliest known words that begin with `start`, as (word, log10)."""
        cdef bytes state = self.state_after(context)
        cdef Py_ssize_t length
        cdef const uint8_t* utf8 = utf8_of(start, &length)
        cdef bytes prefix = utf8[:length]
        cdef Distribution following
        if prefix:
            following = self.next_among(<const char*>state, vocabulary.starting_like(prefix))
        else:
            following = self.likeliest_words(<const char*>state, count + 1)
        return following.best(vocabulary, count, prefix)

    def probabilities(self, const word_t[::1] ids, bint log10=False):
        """Return the probability of each token but `<s>`, in sentences laid end to end."""
        cdef double[::1] scores = np.empty(len(ids))
        cdef uint8_t[::1] matched = np.empty(len(ids), np.uint8)
        with nogil:
            self.score_tokens(&ids[0], len(ids), &scores[0], &matched[0])
        predicted = np.asarray(scores)[np.asarray(ids) != BOS]
        if log10:
            with np.errstate(divide="ignore"):
                return np.log10(predicted) if self.linear else predicted
        return predicted if self.linear else 10**predicted
