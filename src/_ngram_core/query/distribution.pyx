"""Next-word distributions in sparse form: see distribution.pxd."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc, qsort, realloc
from libc.string cimport memcpy

from _ngram_core.runtime.words cimport BOS, UNK, word_t
from _ngram_core.store.vocabulary cimport Vocabulary


# `rank_more` first ranks this many words, and then this many times more.
cdef size_t RANK_GROWTH = 32


# A listed word while it is being sorted.
cdef struct Ranked:
    double logprob
    uint32_t position  # in the distribution's arrays


cdef int by_falling_logprob(const void* left, const void* right) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>left
    cdef const Ranked* b = <const Ranked*>right
    if a.logprob != b.logprob:
        return -1 if a.logprob > b.logprob else 1
    return -1 if a.position < b.position else 1


@cython.final
cdef class Distribution:
    """The log10 probabilities of the next word. Whoever makes one fills in its arrays."""

    def __cinit__(self, size_t size):
        self.logprobs = <double*>malloc(size * (2 * sizeof(double) + sizeof(word_t)) + 1)
        if self.logprobs == NULL:
            raise MemoryError()
        self.cumulative = self.logprobs + size
        self.words = <word_t*>(self.cumulative + size)
        self.size = size
        self.temperature = NAN

    def __dealloc__(self):
        free(self.logprobs)
        free(self.ranks)

    @staticmethod
    cdef Distribution of_all_words(size_t size):
        cdef Distribution made = Distribution(size)
        cdef size_t word
        for word in range(size):
            made.words[word] = word
        return made

    @staticmethod
    cdef Distribution of_words(const word_t[::1] words):
        cdef Distribution made = Distribution(len(words))
        if made.size:
            memcpy(made.words, &words[0], made.size * sizeof(word_t))
        return made

    cdef Distribution cut_to(self, size_t size):
        if size == self.size:
            return self
        cdef Distribution made = Distribution(size)
        memcpy(made.words, self.words, size * sizeof(word_t))
        memcpy(made.logprobs, self.logprobs, size * sizeof(double))
        return made

    cdef Distribution finish(self):
        """Make <s> impossible, since it is never predicted."""
        cdef Py_ssize_t at = self.position(BOS)
        if at >= 0:
            self.logprobs[at] = -INFINITY
        return self

    cdef Py_ssize_t position(self, word_t word) noexcept:
        """Where the word is listed, or -1."""
        cdef size_t half, low = 0, span = self.size
        if word < span and self.words[word] == word:
            return word
        while span > 1:
            half = span // 2
            low += half if self.words[low + half] <= word else 0
            span -= half
        return <Py_ssize_t>low if span and self.words[low] == word else -1

    cdef double logprob(self, word_t word) noexcept:
        cdef Py_ssize_t at = self.position(word)
        if at >= 0:
            return self.logprobs[at]
        return -INFINITY if self.shorter is None else self.backoff + self.shorter.logprob(word)

    cdef int rank_more(self) except -1:
        """Most callers want only the best few, so each call ranks many times as many as before."""
        cdef size_t wanted = min(max(RANK_GROWTH * self.ranked, RANK_GROWTH), self.size)
        cdef size_t i, kept = 0, room = min(2 * wanted, self.size + 1)
        cdef uint32_t* ranks = <uint32_t*>realloc(self.ranks, wanted * sizeof(uint32_t))
        if ranks == NULL:
            raise MemoryError()
        self.ranks = ranks
        cdef bytearray memory = bytearray(room * sizeof(Ranked))
        cdef Ranked* best = <Ranked*><char*>memory
        cdef double worst = NAN
        for i in range(self.size):
            if not self.logprobs[i] <= worst:
                best[kept] = Ranked(self.logprobs[i], i)
                kept += 1
            if kept == room:
                qsort(best, kept, sizeof(Ranked), by_falling_logprob)
                kept, worst = wanted, best[wanted - 1].logprob
        qsort(best, kept, sizeof(Ranked), by_falling_logprob)
        for i in range(wanted):
            ranks[i] = best[i].position
        self.ranked = wanted
        return 0

    def dense(self, size_t vocabulary_size):
        """Return the log10 probability of every id."""
        cdef double[::1] logprobs = np.empty(vocabulary_size)
        self.write_dense(&logprobs[0], vocabulary_size)
        return logprobs.base

    cdef void write_dense(self, double* logprobs, size_t vocabulary_size) noexcept:
        cdef double backoff = self.backoff
        cdef size_t i
        if self.size == vocabulary_size:
            memcpy(logprobs, self.logprobs, vocabulary_size * sizeof(double))
            return
        if self.shorter is None:
            for i in range(vocabulary_size):
                logprobs[i] = -INFINITY
        else:
            self.shorter.write_dense(logprobs, vocabulary_size)
            for i in range(vocabulary_size):
                logprobs[i] += backoff
        for i in range(self.size):
            logprobs[self.words[i]] = self.logprobs[i]

    cdef list best(self, Vocabulary vocabulary, size_t count, bytes prefix):
        """Return the likeliest known words that begin with `prefix`, as (word, log10)."""
        cdef Ranking ranking
        cdef list best = []
        start_ranking(&ranking, self)
        while <size_t>len(best) < count and next_ranked(&ranking):
            spelling = vocabulary.spelling(ranking.word)
            if ranking.word != UNK and spelling.startswith(prefix):
                best.append((spelling.decode(), ranking.logprob))
        return best


cdef void start_ranking(Ranking* ranking, Distribution top) noexcept:
    cdef double offset = 0
    ranking.cursor_count = 0
    while top is not None:
        ranking.cursors[ranking.cursor_count] = RankCursor(<void*>top, 0, offset)
        ranking.cursor_count += 1
        offset += top.backoff
        top = top.shorter


cdef bint next_ranked(Ranking* ranking) except -1:
    cdef RankCursor* cursor
    cdef int i, best
    cdef uint32_t at
    cdef word_t word
    cdef double logprob
    while True:
        best = -1
        ranking.word, ranking.logprob = 0, -INFINITY
        for i in range(ranking.cursor_count):
            cursor = ranking.cursors + i
            if cursor.next < (<Distribution>cursor.source).size:
                if cursor.next == (<Distribution>cursor.source).ranked:
                    (<Distribution>cursor.source).rank_more()
                at = (<Distribution>cursor.source).ranks[cursor.next]
                word = (<Distribution>cursor.source).words[at]
                logprob = (<Distribution>cursor.source).logprobs[at] + cursor.offset
                if logprob > ranking.logprob or (
                    logprob == ranking.logprob and word < ranking.word
                ):
                    best, ranking.word, ranking.logprob = i, word, logprob
        if best < 0:
            return False
        ranking.cursors[best].next += 1
        # A word that a longer context lists has its probability there.
        if best == 0 or (<Distribution>ranking.cursors[best - 1].source).position(ranking.word) < 0:
            return True
