"""The scorer of n-gram models. Its loops are in sentences.pxd and steps.pxd."""

import numpy as np

cimport cython
from libc.math cimport NAN, isnan
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from _ngram_core.runtime.words cimport BOS, MAX_ORDER, word_t
from _ngram_core.query.distribution cimport Distribution
from _ngram_core.query.ngram.rules cimport Backoff, Counting, add_k, unseen_share
from _ngram_core.query.ngram.sentences cimport score_sentences
from _ngram_core.query.ngram.probes cimport (
    begin_words, check_file, find_ngram, level_of, prefetch_word, store_t, value_at, word_entry
)
from _ngram_core.query.ngram.steps cimport (
    Context, Step, Suffix, depth_of, probe_suffixes, score_step, spell_context, take_step,
    take_steps,
)
from _ngram_core.query.ngram.successors cimport keep_successors, listed_in_trie, unigrams_in_index
from _ngram_core.query.scorer cimport ARPA_ZERO, STEPS_AT_ONCE, Scorer, StepBatch, to_log10
from _ngram_core.store.entry cimport ABSENT, Entry, Probe, place_t
from _ngram_core.store.index cimport Index
from _ngram_core.store.model_bytes cimport check_unchanged
from _ngram_core.store.trie cimport Trie, Unigram, prefetch_successors

from _ngram_core.runtime.errors import OptionError
from _ngram_core.store.index_reader import list_bigrams


cdef enum:
    # The most that the cached distributions take, and what each is reckoned to take.
    CACHE_BYTES = 256 << 20
    BYTES_PER_DISTRIBUTION = 400
    BYTES_PER_WORD = 24
    # Trying this many words in the index is quicker than finding the right ones in the trie.
    FEW_WORDS = 32
    # Making the list takes 12 bytes for each, which must fit the cache.
    MOST_LISTED_BIGRAMS = 20 << 20


cdef inline double as_in_arpa(double logprob) noexcept:
    return ARPA_ZERO if logprob < -1e8 else logprob


cdef inline double stored_in(store_t store, const word_t* words, int n) except? -1 nogil:
    cdef place_t place
    cdef Unigram unigram
    cdef Entry entry = Entry(NAN, 0)
    if n == 1:
        begin_words(store, words, 1, &unigram)
        word_entry(store, words[0], &unigram, &entry)
    else:
        place = find_ngram(store, words, n)
        if place != ABSENT:
            entry.value = value_at(store, level_of(store, n), n, place)
    check_file(store)
    return entry.value


@cython.final
cdef class NgramScorer(Scorer):
    """An n-gram model, which scores from its index if it has one and otherwise from its trie.

    `open_trie` is None or gives the trie. Beside an index, the trie only lists successors (with
    their counts, if the model scores from counts), so it is not opened before it is needed.
    `counting` is (k, tokens, separate_totals) if the stores hold counts, and None if they hold a
    back-off model. Only stupid back-off has a `penalty`, the log10 of its alpha, and it
    alone does not sum to one.
    """

    cdef Index index
    cdef Trie trie
    cdef object open_trie
    # Which of the two rules applies. The loops are compiled once for each store and rule.
    cdef bint counts
    cdef Counting counting
    cdef Backoff backoff
    cdef bint is_imported

    # The distributions after recent contexts, by the bytes of the context's ids.
    cdef dict cache
    cdef size_t cached_bytes
    cdef Distribution unigram_distribution, uniform
    # Each word's successors in a model without a trie; see `has_bigram_list`.
    cdef tuple bigrams
    cdef size_t listed_bytes, words_tried

    def __init__(
        self, int order, size_t vocabulary_size, Index index, open_trie, counting,
        double penalty=0, bint sums_to_one=True, bint is_imported=False,
    ):
        if not 1 <= order <= MAX_ORDER or (index.order != order if index else not open_trie):
            raise ValueError("the order does not fit the stores")
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.state_size = sizeof(Context) - (MAX_ORDER + 1 - order) * sizeof(Suffix)
        self.sums_to_one = sums_to_one
        self.is_imported = is_imported
        self.index = index
        self.open_trie = open_trie
        self.trie = open_trie() if index is None else None
        self.counts = self.linear = counting is not None
        if self.counts:
            self.counting = Counting(counting[0], vocabulary_size - 1, counting[1], counting[2])
        self.backoff.penalty = penalty
        self.cache = {}

    def check_file(self):
        self.check_store()

    cdef inline int check_store(self) except -1:
        return check_unchanged(self.trie.file if self.index is None else self.index.file)

    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil:
        cdef int n = self.order
        if self.index is None and self.counts:
            return score_sentences(self.trie, &self.counting, n, words, count, scores, matched)
        if self.index is None:
            return score_sentences(self.trie, &self.backoff, n, words, count, scores, matched)
        if self.counts:
            return score_sentences(self.index, &self.counting, n, words, count, scores, matched)
        return score_sentences(self.index, &self.backoff, n, words, count, scores, matched)

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef const Context* source = <const Context*>state
        cdef Context* target = <Context*>after
        if self.index is None and self.counts:
            return take_step(self.trie, &self.counting, self.order, source, word, target, logprob)
        if self.index is None:
            return take_step(self.trie, &self.backoff, self.order, source, word, target, logprob)
        if self.counts:
            return take_step(self.index, &self.counting, self.order, source, word, target, logprob)
        return take_step(self.index, &self.backoff, self.order, source, word, target, logprob)

    cdef void prefetch(self, const void* state, word_t word) noexcept nogil:
        cdef Probe probes[MAX_ORDER]
        cdef const Context* context = <const Context*>state
        cdef int i
        if self.index is not None:
            probe_suffixes(self.index, self.order, context, word, probes)
            prefetch_word(self.index, word)
            return
        for i in range(depth_of(context, self.order)):
            prefetch_successors(self.trie, context.suffixes[i].name)

    cdef int advance_many(self, const StepBatch* batch) except -1 nogil:
        cdef Step steps[STEPS_AT_ONCE]
        cdef size_t i, count = batch.count
        cdef int n = self.order
        for i in range(count):
            steps[i].state = <const Context*>(batch.states + i * batch.state_stride)
            steps[i].after = <Context*>(batch.after + i * batch.after_stride)
            steps[i].word = batch.words[i]
        if self.index is None and self.counts:
            return take_steps(self.trie, &self.counting, n, steps, count, batch.logprobs)
        if self.index is None:
            return take_steps(self.trie, &self.backoff, n, steps, count, batch.logprobs)
        if self.counts:
            return take_steps(self.index, &self.counting, n, steps, count, batch.logprobs)
        return take_steps(self.index, &self.backoff, n, steps, count, batch.logprobs)

    cdef int advance_literal_start(
        self, const void* state, start_logprob, void* after, double* logprob
    ) except -1:
        cdef Context context
        cdef word_t ngram[MAX_ORDER]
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
        spell_context(&context, step.matched - 1, ngram)
        ngram[step.matched - 1] = BOS
        if start_logprob is None:
            step.value = self.stored_value(ngram, step.matched)
        else:
            step.value = start_logprob([ngram[i] for i in range(step.matched - 1)])
        step.value = as_in_arpa(step.value)
        for i in range(depth):
            context.suffixes[i].backoff_or_total = as_in_arpa(context.suffixes[i].backoff_or_total)
        logprob[0] = score_step(&no_penalty, self.order, &step)
        return step.matched

    cdef bint has_known_words(self, const Context* state) noexcept:
        """A state that was unpickled or unpacked may hold any bytes."""
        cdef int i
        for i in range(depth_of(state, self.order)):
            if state.suffixes[i].word >= self.vocabulary_size:
                return False
        return True

    cdef bytes equivalent_state(self, bytes other):
        """Look its words up here, and see that they lead to the same back-offs.

        Only an import is made anew each time that it is loaded. Any other model's file can be kept.
        """
        cdef Context theirs, ours
        cdef word_t words[MAX_ORDER]
        if not self.is_imported or <size_t>len(other) != self.state_size:
            return None
        memcpy(&theirs, <const char*>other, self.state_size)
        if not self.has_known_words(&theirs):
            return None
        cdef int i, depth = depth_of(&theirs, self.order)
        spell_context(&theirs, depth, words)
        cdef bytes own = self.state_from(words, depth)
        memcpy(&ours, <const char*>own, self.state_size)
        for i in range(self.order - 1):
            if ours.suffixes[i].backoff_or_total != theirs.suffixes[i].backoff_or_total:
                return None
        return own

    cdef double backoff_to_uniform(self, const Context* state, int depth) noexcept:
        return to_log10(unseen_share(&self.counting, state.suffixes[depth - 1].backoff_or_total))

    cdef double stored_value(self, const word_t* words, int length) except? -1 nogil:
        if self.index is None:
            return stored_in(self.trie, words, length)
        return stored_in(self.index, words, length)

    cdef Distribution next_words(self, const void* state):
        cdef const Context* context = <const Context*>state
        # A cached distribution would still be right, but all calls should fail alike.
        self.check_store()
        if not self.has_known_words(context):
            raise OptionError("this state comes from another model")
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
        if depth == 0:
            if self.unigram_distribution is None:
                every_word = self.successors(state, NULL, 0)
                self.unigram_distribution = self.apply_rule(every_word, state, 0)
            return self.unigram_distribution
        spell_context(state, depth, context)
        key = (<char*>context)[:depth * sizeof(word_t)]
        cdef Distribution listed = self.cache.get(key)
        if listed is None:
            listed = self.apply_rule(self.successors(state, context, depth), state, depth)
            if self.cached_bytes > CACHE_BYTES:
                self.cache.clear()
                self.cached_bytes = self.listed_bytes
            self.cache[key] = listed
            self.cached_bytes += BYTES_PER_DISTRIBUTION + BYTES_PER_WORD * listed.size
        return listed

    cdef Distribution successors(self, const Context* state, const word_t* context, int depth):
        """The words that are listed after a context, with their stored values."""
        if self.index is None or (self.counts and depth and self.open_trie is not None):
            return listed_in_trie(self.listing_trie(), context, depth, True)
        if depth == 0:
            return unigrams_in_index(self.index, self.vocabulary_size)
        return keep_successors(self.index, state, depth, self.candidates(state, context, depth))

    cdef Trie listing_trie(self):
        if self.trie is None:
            self.trie = self.open_trie()
        return self.trie

    cdef Distribution candidates(self, const Context* state, const word_t* context, int depth):
        """At least the context's successors, to be tried in the index."""
        if self.open_trie is None and depth == 1 and self.has_bigram_list():
            starts, successors = self.bigrams
            words_after = successors[starts[context[0]]:starts[context[0] + 1]]
            return Distribution.of_words(np.sort(words_after))
        cdef Distribution shorter = self.after_suffix(state, depth - 1)
        if self.open_trie is not None and shorter.size > FEW_WORDS:
            return listed_in_trie(self.listing_trie(), context, depth, False)
        cdef Distribution listed = Distribution(shorter.size)
        memcpy(listed.words, shorter.words, shorter.size * sizeof(word_t))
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

    cdef Distribution apply_rule(self, Distribution listed, const Context* state, int depth):
        """Turn the successors' stored values into their probabilities."""
        cdef double backoff_or_total = (
            state.suffixes[depth - 1].backoff_or_total if depth else self.counting.tokens
        )
        cdef double count = NAN, logprob = NAN
        cdef size_t i
        if self.counts:
            for i in range(listed.size):
                # Rare words lie side by side, and most of them have the same count.
                if listed.logprobs[i] != count:
                    count = listed.logprobs[i]
                    logprob = to_log10(add_k(&self.counting, count, backoff_or_total))
                listed.logprobs[i] = logprob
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
