"""The scorer of n-gram models. Its loops are in sentences.pxd and steps.pxd."""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from _ngram_core.runtime.words cimport BOS, MAX_ORDER, word_t
from _ngram_core.query.distribution cimport Distribution
from _ngram_core.query.ngram.rules cimport Backoff, Counting, add_k, unseen_share
from _ngram_core.query.ngram.sentences cimport score_sentences
from _ngram_core.query.ngram.steps cimport (
    Context,
    Step,
    Suffix,
    depth_of,
    keep_successors,
    probe_suffixes,
    score_step,
    take_step,
    take_steps,
)
from _ngram_core.query.ngram.probes cimport Probe, prefetch_word
from _ngram_core.query.scorer cimport ARPA_ZERO, STEPS_AT_ONCE, Scorer, StepBatch, to_log10
from _ngram_core.store.index cimport Index
from _ngram_core.store.model_bytes cimport check_unchanged
from _ngram_core.store.trie cimport Trie

from _ngram_core.store.index_reader import list_bigrams


cdef enum:
    # The most that the cached distributions take, and what each is reckoned to take.
    CACHE_BYTES = 256 << 20
    BYTES_PER_DISTRIBUTION = 400
    BYTES_PER_WORD = 24
    # Trying this many words in the index is quicker than having marisa list the right ones.
    FEW_WORDS = 256
    # Making the list takes 12 bytes for each, which must fit the cache.
    MOST_LISTED_BIGRAMS = 20 << 20


cdef inline double as_in_arpa(double logprob) noexcept:
    return ARPA_ZERO if logprob < -1e8 else logprob


@cython.final
cdef class NgramScorer(Scorer):
    """An n-gram model, which scores from its index if it has one and otherwise from its trie.

    `counting` is (k, tokens, separate_totals) if the stores hold counts, and None if they hold a
    back-off model. Only stupid back-off has a `penalty`, the log10 of its alpha, and it
    alone does not sum to one.
    """

    cdef Index index
    cdef Trie trie
    # Which of the two rules applies. The loops are compiled once for each store and rule.
    cdef bint counts
    cdef Counting counting
    cdef Backoff backoff

    # The distributions after recent contexts, by the bytes of the context's ids.
    cdef dict cache
    cdef size_t cached_bytes
    cdef Distribution unigram_distribution, uniform
    # Each word's successors in a model without a trie; see `has_bigram_list`.
    cdef tuple bigrams
    cdef size_t listed_bytes, words_tried

    def __init__(
        self, int order, size_t vocabulary_size, Index index, Trie trie, counting,
        double penalty=0, bint sums_to_one=True,
    ):
        if not 1 <= order <= MAX_ORDER or (trie is None if index is None else index.order != order):
            raise ValueError("the order does not fit the stores")
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.state_size = sizeof(Context) - (MAX_ORDER + 1 - order) * sizeof(Suffix)
        self.sums_to_one = sums_to_one
        self.needs_gil = index is None
        self.index = index
        self.trie = trie
        self.counts = self.linear = counting is not None
        if self.counts:
            self.counting = Counting(counting[0], vocabulary_size - 1, counting[1], counting[2])
        self.backoff.penalty = penalty
        self.cache = {}

    def check_file(self):
        check_unchanged(self.trie.file if self.needs_gil else self.index.file)

    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil:
        cdef int n = self.order
        if self.needs_gil and self.counts:
            return score_sentences(self.trie, &self.counting, n, words, count, scores, matched)
        if self.needs_gil:
            return score_sentences(self.trie, &self.backoff, n, words, count, scores, matched)
        if self.counts:
            return score_sentences(self.index, &self.counting, n, words, count, scores, matched)
        return score_sentences(self.index, &self.backoff, n, words, count, scores, matched)

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef const Context* source = <const Context*>state
        cdef Context* target = <Context*>after
        if self.needs_gil and self.counts:
            return take_step(self.trie, &self.counting, self.order, source, word, target, logprob)
        if self.needs_gil:
            return take_step(self.trie, &self.backoff, self.order, source, word, target, logprob)
        if self.counts:
            return take_step(self.index, &self.counting, self.order, source, word, target, logprob)
        return take_step(self.index, &self.backoff, self.order, source, word, target, logprob)

    cdef void prefetch(self, const void* state, word_t word) noexcept nogil:
        cdef Probe probes[MAX_ORDER]
        if not self.needs_gil:
            probe_suffixes(self.index, self.order, <const Context*>state, word, probes)
            prefetch_word(self.index, word)

    cdef int advance_many(self, const StepBatch* batch) except -1 nogil:
        cdef Step steps[STEPS_AT_ONCE]
        cdef size_t i, count = batch.count
        cdef int n = self.order
        if self.needs_gil:
            return Scorer.advance_many(self, batch)
        for i in range(count):
            steps[i].state = <const Context*>(batch.states + i * batch.state_stride)
            steps[i].after = <Context*>(batch.after + i * batch.after_stride)
            steps[i].word = batch.words[i]
        if self.counts:
            return take_steps(self.index, &self.counting, n, steps, count, batch.logprobs)
        return take_steps(self.index, &self.backoff, n, steps, count, batch.logprobs)

    cdef int advance_literal_start(
        self, const void* state, start_logprob, void* after, double* logprob
    ) except -1:
        cdef Context context
        cdef word_t word = BOS
        cdef Backoff no_penalty = Backoff(0)
        cdef Step step
        memcpy(&context, state, self.state_size)
        cdef int i, depth = depth_of(&context, self.order)
        if self.counts:
            Scorer.advance_literal_start(self, state, None, after, logprob)
            if depth and context.depth >= context.history:
                logprob[0] += as_in_arpa(self.backoff_to_uniform(&context, depth))
            return 1
        # Apply the usual rule to the numbers that the ARPA file would hold.
        step.state, step.matched = &context, self.advance(state, BOS, after, logprob)
        if start_logprob is None:
            self.find_successors(&context, step.matched - 1, &word, 1, &step.value)
        else:
            matched_context = [context.suffixes[i].word for i in range(step.matched - 1)]
            step.value = start_logprob(matched_context[::-1])
        step.value = as_in_arpa(step.value)
        for i in range(depth):
            context.suffixes[i].backoff_or_total = as_in_arpa(context.suffixes[i].backoff_or_total)
        logprob[0] = score_step(&no_penalty, self.order, &step)
        return step.matched

    cdef double backoff_to_uniform(self, const Context* state, int depth) noexcept:
        return to_log10(unseen_share(&self.counting, state.suffixes[depth - 1].backoff_or_total))

    cdef int find_successors(
        self, const Context* state, int depth, word_t* words, size_t count, double* values
    ) except -1:
        """Keep the words that follow the state's last `depth`; return their number and values."""
        if self.needs_gil:
            return keep_successors(self.trie, state, depth, words, count, values)
        return keep_successors(self.index, state, depth, words, count, values)

    def stored_value(self, const word_t[::1] ngram):
        """Return the count or probability that is stored for an n-gram, or None."""
        cdef int depth = len(ngram) - 1
        cdef bytes state = self.state_after(ngram[:depth])
        cdef const Context* context = <const Context*><const char*>state
        cdef word_t word = ngram[depth]
        cdef double value
        if <int>context.depth == depth and self.find_successors(context, depth, &word, 1, &value):
            return value
        return None

    cdef Distribution next_words(self, const void* state):
        cdef const Context* context = <const Context*>state
        # A cached distribution would still be right, but all calls should fail alike.
        check_unchanged(self.trie.file if self.needs_gil else self.index.file)
        if context.depth >= context.history:
            return self.after_suffix(context, depth_of(context, self.order))
        if self.counts:
            return self.after_unseen()
        cdef Distribution penalised = Distribution(0)
        penalised.shorter = self.after_suffix(context, depth_of(context, self.order))
        penalised.backoff = self.backoff.penalty * (context.history - context.depth)
        return penalised

    cdef Distribution after_unseen(self):
        """What the counting rule gives after a context that never occurred."""
        cdef Distribution listed
        cdef double logprob
        cdef size_t i
        if self.uniform is None:
            listed = Distribution.of_all_words(self.vocabulary_size)
            logprob = to_log10(add_k(&self.counting, 0, 0))
            for i in range(listed.size):
                listed.logprobs[i] = logprob
            listed.is_flat = True
            self.uniform = listed.finish()
        return self.uniform

    cdef Distribution after_suffix(self, const Context* state, int depth):
        """The distribution after the state's last `depth` words."""
        cdef word_t context[MAX_ORDER]
        cdef int i
        if depth == 0:
            if self.unigram_distribution is None:
                all_words = Distribution.of_all_words(self.vocabulary_size)
                self.unigram_distribution = self.fill(all_words, state, 0)
            return self.unigram_distribution
        for i in range(depth):
            context[depth - 1 - i] = state.suffixes[i].word
        key = (<char*>context)[:depth * sizeof(word_t)]
        cdef Distribution listed = self.cache.get(key)
        if listed is None:
            listed = self.fill(self.candidates(state, context, depth), state, depth)
            if self.cached_bytes > CACHE_BYTES:
                self.cache.clear()
                self.cached_bytes = self.listed_bytes
            self.cache[key] = listed
            self.cached_bytes += BYTES_PER_DISTRIBUTION + BYTES_PER_WORD * listed.size
        return listed

    cdef Distribution candidates(self, const Context* state, const word_t* context, int depth):
        """A distribution with at least the context's successors, and no values yet."""
        cdef Distribution listed, shorter = None
        cdef size_t i
        if self.trie is None and depth == 1 and self.has_bigram_list():
            starts, successors = self.bigrams
            words_after = successors[starts[context[0]]:starts[context[0] + 1]]
            return Distribution.of_words(np.sort(words_after))
        if self.trie is None or (self.index is not None and not self.counts):
            shorter = self.after_suffix(state, depth - 1)
        if self.trie is None or (shorter is not None and shorter.size <= FEW_WORDS):
            listed = Distribution(shorter.size)
            memcpy(listed.words, shorter.words, shorter.size * sizeof(word_t))
            return listed
        cdef list words = self.trie.successors(context, depth)
        listed = Distribution(len(words))
        for i in range(listed.size):
            listed.words[i] = words[i]
        return listed

    cdef bint has_bigram_list(self) except -1:
        """Without one, each new word costs a pass over the vocabulary. Make it once that pays."""
        cdef size_t slots = self.index.levels[2].buckets.count * self.index.levels[2].capacity
        if self.bigrams is None and slots <= MOST_LISTED_BIGRAMS:
            self.words_tried += self.vocabulary_size
            if self.words_tried > 2 * slots:
                self.bigrams = list_bigrams(self.index, self.vocabulary_size)
                self.cached_bytes = self.listed_bytes = 4 * (slots + self.vocabulary_size)
                self.cache.clear()
        return self.bigrams is not None

    cdef Distribution fill(self, Distribution listed, const Context* state, int depth):
        """Keep the candidates that are successors, and give them their probabilities."""
        cdef double backoff_or_total = (
            state.suffixes[depth - 1].backoff_or_total if depth else self.counting.tokens
        )
        cdef size_t i
        listed = listed.cut_to(
            self.find_successors(state, depth, listed.words, listed.size, listed.logprobs)
        )
        if self.counts:
            for i in range(listed.size):
                listed.logprobs[i] = to_log10(
                    add_k(&self.counting, listed.logprobs[i], backoff_or_total)
                )
            if depth and self.counting.k:
                listed.shorter = self.after_unseen()
                listed.backoff = self.backoff_to_uniform(state, depth)
        elif depth:
            listed.shorter = self.after_suffix(state, depth - 1)
            listed.backoff = backoff_or_total
            for i in range(listed.size):
                if isnan(listed.logprobs[i]):
                    listed.logprobs[i] = backoff_or_total + listed.shorter.logprob(listed.words[i])
        return listed.finish()
