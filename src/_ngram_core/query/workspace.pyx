"""From staged sentences to their tokens' scores and their totals."""

cimport cython
from libc.stdint cimport uint8_t
from libc.stdlib cimport free

from _ngram_core.runtime.buffer cimport reserve
from _ngram_core.runtime.words cimport BOS, UNK, word_t
from _ngram_core.query.scorer cimport to_log10
from _ngram_core.text.encoder cimport ADD_BOS

# A product of probabilities is turned into a logarithm before it can underflow.
cdef double SMALLEST_PRODUCT = 1e-150


@cython.final
cdef class Workspace:
    """The encoder and the buffers with which one call scores sentences.

    It keeps the model's memory alive for the call.
    """

    def __dealloc__(self):
        free(self.results.data)

    cdef int score_staged(self, int framing) except -1 nogil:
        self.encoder.encode(framing)
        cdef size_t sentence, start = 0, count = self.encoder.ids.size // sizeof(word_t)
        self.words = <const word_t*>self.encoder.ids.data
        self.ends = <const size_t*>self.encoder.ends.data
        self.sentences = self.encoder.ends.size // sizeof(size_t)
        self.scores = <double*>reserve(&self.results, count * (sizeof(double) + 1))
        self.matched = <uint8_t*>(self.scores + count)
        self.linear = self.scorer.linear
        if framing & ADD_BOS:
            return self.score_span(0, count)
        for sentence in range(self.sentences):
            self.score_span(start, self.ends[sentence])
            start = self.ends[sentence]
        return 0

    cdef inline int score_span(self, size_t start, size_t stop) except -1 nogil:
        return self.scorer.score_tokens(
            self.words + start, stop - start, self.scores + start, self.matched + start
        )

    cdef int score_released(self, int framing) except -1:
        with nogil:
            self.score_staged(framing)
        return 0

    cdef inline size_t first_scored(self, size_t sentence) noexcept nogil:
        cdef size_t start = self.ends[sentence - 1] if sentence else 0
        return start + (start < self.ends[sentence] and self.words[start] == BOS)

    cdef inline double logprob(self, size_t i) noexcept nogil:
        return to_log10(self.scores[i]) if self.linear else self.scores[i]

    cdef inline double total(self, size_t sentence) noexcept nogil:
        return self.sum_scores(self.first_scored(sentence), self.ends[sentence], False)

    cdef inline double sum_scores(self, size_t start, size_t stop, bint known_only) noexcept nogil:
        """The log10 probability of a run of tokens. Every sentence's total comes from here."""
        cdef double total = 0, product = 1
        cdef size_t i
        for i in range(start, stop):
            if known_only and self.words[i] == UNK:
                continue
            if not self.linear:
                total += self.scores[i]
                continue
            product *= self.scores[i]
            if product < SMALLEST_PRODUCT:
                total += to_log10(product)
                product = 1
        return total if product == 1 else total + to_log10(product)

    cdef SentenceScore summary(self, size_t sentence) noexcept nogil:
        cdef size_t i, unknown = 0, start = self.first_scored(sentence), stop = self.ends[sentence]
        cdef double total = self.total(sentence)
        for i in range(start, stop):
            unknown += self.words[i] == UNK
        return SentenceScore(
            total, self.sum_scores(start, stop, True) if unknown else total, stop - start, unknown
        )
