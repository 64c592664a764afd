"""Next-word distributions in sparse form: see layer.pxd."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc, qsort, realloc
from libc.string cimport memcpy

from _ngram_core.runtime.words cimport BOS, UNK, word_t
from _ngram_core.store.vocabulary cimport Vocabulary


cdef size_t RANK_GROWTH = 32


cdef struct Ranked:
    double logprob
    uint32_t position


cdef int by_falling_logprob(const void* left, const void* right) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>left
    cdef const Ranked* b = <const Ranked*>right
    if a.logprob != b.logprob:
        return -1 if a.logprob > b.logprob else 1
    return -1 if a.position < b.position else 1


@cython.final
cdef class Layer:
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
    cdef Layer of_all_words(size_t size):
        cdef Layer layer = Layer(size)
        cdef size_t word
        for word in range(size):
            layer.words[word] = word
        return layer

    @staticmethod
    cdef Layer of_words(const word_t[::1] words):
        cdef Layer layer = Layer(len(words))
        if layer.size:
            memcpy(layer.words, &words[0], layer.size * sizeof(word_t))
        return layer

    cdef Layer cut_to(self, size_t size):
        if size == self.size:
            return self
        cdef Layer layer = Layer(size)
        memcpy(layer.words, self.words, size * sizeof(word_t))
        memcpy(layer.logprobs, self.logprobs, size * sizeof(double))
        return layer

    cdef Layer finish(self):
        cdef Py_ssize_t at = self.position(BOS)
        if at >= 0:
            self.logprobs[at] = -INFINITY
        return self

    cdef Py_ssize_t position(self, word_t word) noexcept:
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
        return -INFINITY if self.below is None else self.backoff + self.below.logprob(word)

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
        if self.below is None:
            for i in range(vocabulary_size):
                logprobs[i] = -INFINITY
        else:
            self.below.write_dense(logprobs, vocabulary_size)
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


cdef void start_ranking(Ranking* ranking, Layer top) noexcept:
    cdef double offset = 0
    ranking.layer_count = 0
    while top is not None:
        ranking.cursors[ranking.layer_count] = RankCursor(<void*>top, 0, offset)
        ranking.layer_count += 1
        offset += top.backoff
        top = top.below


cdef bint next_ranked(Ranking* ranking) except -1:
    cdef RankCursor* cursor
    cdef int i, best
    cdef uint32_t at
    cdef word_t word
    cdef double logprob
    while True:
        best = -1
        ranking.word, ranking.logprob = 0, -INFINITY
        for i in range(ranking.layer_count):
            cursor = ranking.cursors + i
            if cursor.next < (<Layer>cursor.layer).size:
                if cursor.next == (<Layer>cursor.layer).ranked:
                    (<Layer>cursor.layer).rank_more()
                at = (<Layer>cursor.layer).ranks[cursor.next]
                word = (<Layer>cursor.layer).words[at]
                logprob = (<Layer>cursor.layer).logprobs[at] + cursor.offset
                if logprob > ranking.logprob or logprob == ranking.logprob and word < ranking.word:
                    best, ranking.word, ranking.logprob = i, word, logprob
        if best < 0:
            return False
        ranking.cursors[best].next += 1
        if best == 0 or (<Layer>ranking.cursors[best - 1].layer).position(ranking.word) < 0:
            return True
