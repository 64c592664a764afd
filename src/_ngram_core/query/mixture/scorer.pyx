"""Mixtures and class models: P(w|h) is the sum of weight * share(w) * P(id(w) | ids(h))."""

import numpy as np

cimport cython
from libc.math cimport M_LN10, exp
from libc.stdint cimport uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.layer cimport Layer, Ranking, first_above, next_ranked, start_ranking
from _ngram_core.query.ngram.rules cimport to_log10
from _ngram_core.query.scorer cimport Scorer

LINK = np.dtype([("word", "u4"), ("share", "f4")])


@cython.final
cdef class Component:
    def __init__(self, Scorer scorer not None, double weight, links):
        if links["word"].max() >= scorer.vocabulary_size:
            raise ValueError("a word is linked to an id that its component lacks")
        self.scorer = scorer
        self.weight = weight
        self.links = links
        self.running_shares = None

    cdef int index_members(self) except -1:
        if self.running_shares is None:
            links = np.asarray(self.links)
            members = np.argsort(links["word"], kind="stable")
            ids = np.arange(self.scorer.vocabulary_size + 1)
            self.member_starts = np.searchsorted(links["word"][members], ids).astype(np.uint32)
            self.members = members.astype(np.uint32)
            largest = np.zeros(self.scorer.vocabulary_size, np.float32)
            np.maximum.at(largest, links["word"], links["share"])
            self.largest_shares = largest
            self.running_shares = np.append(0, np.cumsum(links["share"][members], dtype=float))
        return 0

    cdef word_t member(self, word_t word, double fraction) noexcept:
        """One of the words that have this id, by their shares; `fraction` is in [0, 1)."""
        cdef size_t low = self.member_starts[word], high = self.member_starts[word + 1]
        cdef const double* running = &self.running_shares[0]
        cdef double mass = (1 - fraction) * running[low] + fraction * running[high]
        low += first_above(running + low + 1, high - low, mass)
        return self.members[min(low, <size_t>len(self.members) - 1)]

    cdef int add_likely(self, const char* state, double least, list words) except -1:
        """Add each word to which this component gives more than `least`."""
        cdef Layer layer = self.scorer.next_words(state + self.state_offset)
        cdef Ranking ranking
        cdef double mass
        cdef size_t i
        self.index_members()
        start_ranking(&ranking, layer)
        while next_ranked(&ranking):
            mass = self.weight * from_log10(ranking.logprob)
            if mass <= least:
                break
            if mass * self.largest_shares[ranking.word] <= least:
                continue
            for i in range(self.member_starts[ranking.word], self.member_starts[ranking.word + 1]):
                if mass * self.links[self.members[i]].share > least:
                    words.append(self.members[i])
        return 0


cdef inline double from_log10(double logprob) noexcept nogil:
    return exp(logprob * M_LN10)


@cython.final
cdef class Mixture(Scorer):
    def __init__(self, size_t vocabulary_size, tuple components not None):
        cdef Component component
        self.components = components
        self.vocabulary_size = vocabulary_size
        self.parts = <void**>malloc(len(components) * sizeof(void*) + 1)
        if self.parts == NULL:
            raise MemoryError()
        for component in components:
            if <size_t>len(component.links) != vocabulary_size:
                raise ValueError("a component does not link every word")
            component.state_offset = self.state_size
            self.state_size += component.scorer.state_size
            self.order = max(self.order, component.scorer.order)
            self.needs_gil |= component.scorer.needs_gil
            self.parts[self.part_count] = <void*>component
            self.part_count += 1

    def __dealloc__(self):
        free(self.parts)

    def check_file(self):
        cdef Component component
        for component in self.components:
            component.scorer.check_file()

    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil:
        cdef double* scratch = <double*>malloc(count * (sizeof(double) + sizeof(word_t) + 1) + 1)
        cdef size_t i
        cdef int part
        if scratch == NULL:
            with gil:
                raise MemoryError()
        memset(scores, 0, count * sizeof(double))
        memset(matched, 0, count)
        try:
            for part in range(self.part_count):
                add_scores(<Component>self.parts[part], words, count, scores, matched, scratch)
        finally:
            free(scratch)
        for i in range(count):
            scores[i] = to_log10(scores[i])
        return 0

    cdef void expect(self, const void* state, word_t word) noexcept nogil:
        cdef int part
        for part in range(self.part_count):
            (<Component>self.parts[part]).scorer.expect(
                <const char*>state + (<Component>self.parts[part]).state_offset,
                (<Component>self.parts[part]).links[word].word,
            )

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef double total = 0
        cdef int part, length, matched = 0
        for part in range(self.part_count):
            length = add_step(<Component>self.parts[part], state, word, after, &total)
            matched = max(matched, length)
        logprob[0] = to_log10(total)
        return matched

    cdef Layer likeliest_words(self, const void* state, size_t count):
        """A word above some probability owes at least its share of that to one component."""
        cdef Component component
        cdef Layer layer
        cdef double least = 0.1 / count
        cdef size_t i, above
        while least * self.vocabulary_size > 4:
            words = []
            for component in self.components:
                component.add_likely(<const char*>state, least / self.part_count, words)
            layer, above = self.next_among(state, np.unique(np.array(words, np.uint32))), 0
            for i in range(layer.size):
                above += layer.logprobs[i] > to_log10(least * 1.001)
            if above >= count:
                return layer
            least /= 4
        return self.next_words(state)

    cdef Layer next_among(self, const void* state, const word_t[::1] words):
        cdef Component component
        cdef Layer inner, layer = Layer.of_words(words)
        cdef Link link
        cdef size_t i
        memset(layer.logprobs, 0, layer.size * sizeof(double))
        for component in self.components:
            inner = component.scorer.next_words(<const char*>state + component.state_offset)
            for i in range(layer.size):
                link = component.links[words[i]]
                layer.logprobs[i] += (
                    component.weight * link.share * from_log10(inner.logprob(link.word))
                )
        for i in range(layer.size):
            layer.logprobs[i] = to_log10(layer.logprobs[i])
        return layer.finish()

    cdef Layer next_words(self, const void* state):
        cdef Component component
        cdef const double[::1] inner
        cdef Layer layer = Layer.of_all_words(self.vocabulary_size)
        cdef size_t word
        memset(layer.logprobs, 0, layer.size * sizeof(double))
        for component in self.components:
            below = component.scorer.next_words(<const char*>state + component.state_offset)
            inner = np.exp(below.dense(component.scorer.vocabulary_size) * M_LN10)
            for word in range(layer.size):
                layer.logprobs[word] += (
                    component.weight * component.links[word].share
                    * inner[component.links[word].word]
                )
        totals = np.asarray(<double[:layer.size]>layer.logprobs)
        with np.errstate(divide="ignore"):
            np.log10(totals, out=totals)
        return layer.finish()


cdef int add_scores(
    Component component, const word_t* words, size_t count, double* totals, uint8_t* matched,
    double* scores,
) except -1 nogil:
    cdef word_t* ids = <word_t*>(scores + count)
    cdef uint8_t* lengths = <uint8_t*>(ids + count)
    cdef size_t i
    for i in range(count):
        ids[i] = component.links[words[i]].word
    component.scorer.score_tokens(ids, count, scores, lengths)
    for i in range(count):
        totals[i] += component.weight * component.links[words[i]].share * (
            scores[i] if component.scorer.linear else from_log10(scores[i])
        )
        matched[i] = max(matched[i], lengths[i])
    return 0


cdef int add_step(
    Component component, const void* state, word_t word, void* after, double* total
) except -1 nogil:
    cdef size_t offset = component.state_offset
    cdef double logprob
    cdef int matched = component.scorer.advance(
        <const char*>state + offset, component.links[word].word, <char*>after + offset, &logprob
    )
    total[0] += component.weight * component.links[word].share * from_log10(logprob)
    return matched
