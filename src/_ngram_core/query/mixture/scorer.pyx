"""Mixtures and class models: P(w|h) is the sum of weight * share(w) * P(id(w) | ids(h))."""

import numpy as np

cimport cython
from libc.math cimport M_LN10
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.distribution cimport (
    Distribution,
    Ranking,
    first_above,
    next_ranked,
    start_ranking,
)
from _ngram_core.query.scorer cimport STEPS_AT_ONCE, Scorer, StepBatch, from_log10, to_log10


# A word of the mixture in one component. Several words have one id there if it is their class, or
# if it is <unk> and the component lacks them.
cdef struct Link:
    word_t word  # its id in the component
    float share  # its share of that id's probability


LINK = np.dtype([("word", "u4"), ("share", "f4")])


@cython.final
cdef class Component:
    """A model of any kind in a mixture, with its weight and a link for each word of the mixture."""

    cdef Scorer scorer
    cdef double weight
    cdef const Link[::1] links
    # Where its state lies within the mixture's.
    cdef size_t state_offset

    # Once asked for: the words by their id here, their running shares, and each id's largest.
    cdef const uint32_t[::1] members, member_starts
    cdef const double[::1] running_shares
    cdef const float[::1] largest_shares

    def __init__(self, Scorer scorer not None, double weight, links):
        if links["word"].max() >= scorer.vocabulary_size:
            raise ValueError("a word is linked to an id that its component lacks")
        self.scorer = scorer
        self.weight = weight
        self.links = links
        self.running_shares = None

    cdef inline double weighted(self, word_t word, double probability) noexcept nogil:
        """What a word gets from this component, given the probability of its id here."""
        return self.weight * self.links[word].share * probability

    cdef int add_scores(
        self, const word_t* words, size_t count, double* totals, uint8_t* matched, double* scratch
    ) except -1 nogil:
        """`scratch` has room for a score, an id and a matched length for each word."""
        cdef word_t* ids = <word_t*>(scratch + count)
        cdef uint8_t* lengths = <uint8_t*>(ids + count)
        cdef size_t i
        for i in range(count):
            ids[i] = self.links[words[i]].word
        self.scorer.score_tokens(ids, count, scratch, lengths)
        for i in range(count):
            totals[i] += self.weighted(
                words[i], scratch[i] if self.scorer.linear else from_log10(scratch[i])
            )
            matched[i] = max(matched[i], lengths[i])
        return 0

    cdef int add_step(
        self, const char* state, word_t word, char* after, double* total
    ) except -1 nogil:
        cdef double logprob
        cdef int matched = self.scorer.advance(
            state + self.state_offset, self.links[word].word, after + self.state_offset, &logprob
        )
        total[0] += self.weighted(word, from_log10(logprob))
        return matched

    cdef int add_steps(self, const StepBatch* batch) except -1 nogil:
        """Take this component's steps, and add its probabilities to `batch.logprobs`."""
        cdef int64_t ids[STEPS_AT_ONCE]
        cdef double logprobs[STEPS_AT_ONCE]
        cdef StepBatch own = batch[0]
        cdef size_t i
        own.states += self.state_offset
        own.after += self.state_offset
        own.words, own.logprobs = ids, logprobs
        for i in range(batch.count):
            ids[i] = self.links[batch.words[i]].word
        self.scorer.advance_many(&own)
        for i in range(batch.count):
            batch.logprobs[i] += self.weighted(batch.words[i], from_log10(logprobs[i]))
        return 0

    cdef void prefetch(self, const char* state, word_t word) noexcept nogil:
        self.scorer.prefetch(state + self.state_offset, self.links[word].word)

    cdef Distribution next_ids(self, const void* state):
        """The component's own distribution, given the mixture's state."""
        return self.scorer.next_words(<const char*>state + self.state_offset)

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
        cdef Distribution own = self.next_ids(state)
        cdef Ranking ranking
        cdef double mass
        cdef size_t i
        self.index_members()
        start_ranking(&ranking, own)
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


@cython.final
cdef class Mixture(Scorer):
    """A weighted sum of models. Its state is their states, end to end."""

    cdef tuple components
    # The same components, for loops that run without the GIL.
    cdef void** pointers
    cdef int component_count

    def __init__(self, size_t vocabulary_size, tuple components not None):
        cdef Component component
        self.components = components
        self.vocabulary_size = vocabulary_size
        self.pointers = <void**>malloc(len(components) * sizeof(void*) + 1)
        if self.pointers == NULL:
            raise MemoryError()
        for component in components:
            if <size_t>len(component.links) != vocabulary_size:
                raise ValueError("a component does not link every word")
            component.state_offset = self.state_size
            self.state_size += component.scorer.state_size
            self.order = max(self.order, component.scorer.order)
            self.sums_to_one &= component.scorer.sums_to_one
            self.pointers[self.component_count] = <void*>component
            self.component_count += 1

    def __dealloc__(self):
        free(self.pointers)

    def check_file(self):
        cdef Component component
        for component in self.components:
            component.scorer.check_file()

    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil:
        cdef double* scratch = <double*>malloc(count * (sizeof(double) + sizeof(word_t) + 1) + 1)
        cdef size_t i
        cdef int c
        if scratch == NULL:
            with gil:
                raise MemoryError()
        memset(scores, 0, count * sizeof(double))
        memset(matched, 0, count)
        try:
            for c in range(self.component_count):
                (<Component>self.pointers[c]).add_scores(words, count, scores, matched, scratch)
        finally:
            free(scratch)
        for i in range(count):
            scores[i] = to_log10(scores[i])
        return 0

    cdef void prefetch(self, const void* state, word_t word) noexcept nogil:
        cdef int c
        for c in range(self.component_count):
            (<Component>self.pointers[c]).prefetch(<const char*>state, word)

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef double total = 0
        cdef int c, length, matched = 0
        for c in range(self.component_count):
            length = (<Component>self.pointers[c]).add_step(
                <const char*>state, word, <char*>after, &total
            )
            matched = max(matched, length)
        logprob[0] = to_log10(total)
        return matched

    cdef int advance_many(self, const StepBatch* batch) except -1 nogil:
        cdef size_t i
        cdef int c
        memset(batch.logprobs, 0, batch.count * sizeof(double))
        for c in range(self.component_count):
            (<Component>self.pointers[c]).add_steps(batch)
        for i in range(batch.count):
            batch.logprobs[i] = to_log10(batch.logprobs[i])
        return 0

    cdef list next_terms(self, const void* state):
        cdef Component component
        cdef list terms = []
        for component in self.components:
            component.index_members()
            terms.append(component.next_ids(state))
        return terms

    cdef double term_weight(self, size_t term) noexcept:
        return (<Component>self.pointers[term]).weight

    cdef word_t word_in_term(self, size_t term, word_t drawn, double random) noexcept:
        return (<Component>self.pointers[term]).member(drawn, random)

    cdef Distribution likeliest_words(self, const void* state, size_t count):
        """A word above some probability owes at least its share of that to one component."""
        cdef Component component
        cdef Distribution mixed
        cdef double least = 0.1 / count
        cdef size_t i, above
        while least * self.vocabulary_size > 4:
            words = []
            for component in self.components:
                component.add_likely(<const char*>state, least / self.component_count, words)
            mixed, above = self.next_among(state, np.unique(np.array(words, np.uint32))), 0
            for i in range(mixed.size):
                above += mixed.logprobs[i] > to_log10(least * 1.001)
            if above >= count:
                return mixed
            least /= 4
        return self.next_words(state)

    cdef Distribution next_among(self, const void* state, const word_t[::1] words):
        cdef Component component
        cdef Distribution inner, mixed = Distribution.of_words(words)
        cdef size_t i
        memset(mixed.logprobs, 0, mixed.size * sizeof(double))
        for component in self.components:
            inner = component.next_ids(state)
            for i in range(mixed.size):
                mixed.logprobs[i] += component.weighted(
                    words[i], from_log10(inner.logprob(component.links[words[i]].word))
                )
        for i in range(mixed.size):
            mixed.logprobs[i] = to_log10(mixed.logprobs[i])
        return mixed.finish()

    cdef Distribution next_words(self, const void* state):
        cdef Component component
        cdef const double[::1] inner
        cdef Distribution mixed = Distribution.of_all_words(self.vocabulary_size)
        cdef size_t word
        memset(mixed.logprobs, 0, mixed.size * sizeof(double))
        for component in self.components:
            own = component.next_ids(state)
            inner = np.exp(own.dense(component.scorer.vocabulary_size) * M_LN10)
            for word in range(mixed.size):
                mixed.logprobs[word] += component.weighted(word, inner[component.links[word].word])
        totals = np.asarray(<double[:mixed.size]>mixed.logprobs)
        with np.errstate(divide="ignore"):
            np.log10(totals, out=totals)
        return mixed.finish()
