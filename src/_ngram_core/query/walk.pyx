"""The hot loops, written once for both stores and both rules.

A stored n-gram's context and suffix are stored too, so a word's look-ups stop at the first miss.
Whether a look-up hits cannot be predicted, so the loops avoid branching on it.
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.base.bits cimport extend_hash, load64
from _ngram_core.base.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.rules cimport (
    Backoff,
    Counting,
    Tally,
    kept_if,
    needs_history,
    on_context,
    on_match,
    on_unigram,
    rule_t,
    score_of,
    to_log10,
)
from _ngram_core.query.scorer cimport STEPS_AT_ONCE, Scorer, Steps
from _ngram_core.query.stores cimport (
    Probe,
    aim,
    begin_find,
    copy_level,
    expect_word,
    fetch,
    find,
    find_word,
    level_of,
    slot_of,
    store_t,
    value_at,
    weight_at,
)
from _ngram_core.store.entry cimport ABSENT, Entry, place_t
from _ngram_core.store.index cimport SPILLED, Index, Level, find_spilled
from _ngram_core.store.trie cimport Trie


cdef enum:
    # Tokens scored together. It exceeds MAX_ORDER, by which windows overlap.
    WINDOW = 256


cdef struct Hit:
    uint64_t context_hash
    place_t place
    size_t position


# One word after one state, with its longest match so far.
cdef struct Step:
    const Context* state
    Context* after
    double value
    word_t word
    int matched


cdef inline bint is_dead_end(double weight) noexcept nogil:
    return load64(&weight) == 0


cdef size_t aim_at_bigrams(
    store_t store, const word_t* words, size_t count, Probe* probes
) noexcept nogil:
    cdef size_t i, kept = 0
    cdef Level level
    copy_level(store, 2, &level)
    for i in range(count - 1, 0, -1):
        probes[kept] = aim(store, &level, extend_hash(0, words[i - 1]), words[i - 1], words[i], i)
        kept += words[i] != BOS
    return kept


cdef size_t aim_further(
    store_t store, int n, const word_t* words, const Hit* hits, size_t count, Probe* probes
) noexcept nogil:
    """Two n-grams that overlap in all but one word may make one of the next order."""
    cdef const Hit* pairs[WINDOW]
    cdef const Hit* hit
    cdef size_t j, i, kept = 0
    cdef Level level, above
    copy_level(store, n, &level)
    copy_level(store, n + 1, &above)
    for j in range(1, count):
        pairs[kept] = hits + j
        kept += hits[j].position + 1 == hits[j - 1].position
    for j in range(kept):
        hit = pairs[j]
        i = hit.position
        probes[j] = aim(
            store, &above, extend_hash(hit.context_hash, words[i]),
            slot_of(store, &level, hit.place), words[i + 1], i + 1,
        )
    return kept


cdef inline void fetch_all(store_t store, int n, const Probe* probes, size_t count) noexcept nogil:
    # A loop of its own: the processor overlaps only as many page walks as it sees at once.
    cdef size_t j
    for j in range(count):
        fetch(store, level_of(store, n), probes + j)


cdef Py_ssize_t find_all(
    store_t store, int n, const word_t* words, const Probe* probes, size_t count, Hit* hits
) except -1 nogil:
    cdef place_t places[WINDOW]
    cdef size_t j, kept = 0
    cdef Level level
    copy_level(store, n, &level)
    for j in range(count):
        places[j] = begin_find(
            store, &level, n, probes + j, words + probes[j].position if store_t is Trie else words
        )
    for j in range(count):
        if places[j] == SPILLED:
            places[j] = find_spilled(
                level_of(store, n), probes[j].hash, probes[j].slot, probes[j].word
            )
        hits[kept] = Hit(probes[j].hash, places[j], probes[j].position)
        kept += places[j] != ABSENT
    return kept


cdef void record(
    store_t store,
    const rule_t* rule,
    int n,
    bint are_contexts,
    const Hit* hits,
    size_t count,
    Tally* tallies,
    int* lengths,
) noexcept nogil:
    cdef size_t j, i
    cdef double value
    cdef Level level
    copy_level(store, n, &level)
    for j in range(count):
        i = hits[j].position
        value = value_at(store, &level, hits[j].place)
        if rule_t is Counting or not isnan(value):
            on_match(tallies + i, value)
            lengths[i] = n
        if are_contexts:
            on_context(rule, tallies + i + 1, weight_at(store, rule, &level, hits[j].place, value))


cdef int score_window(
    store_t store,
    const rule_t* rule,
    int order,
    const word_t* words,
    size_t count,
    size_t overlap,
    double* scores,
    uint8_t* matched,
) except -1 nogil:
    """Find all the bigrams, then the trigrams and so on, so that their cache misses overlap.

    The arrays go by the position where an n-gram ends. The lists of positions run backwards, so
    that a word's own match is recorded before its context's weight is applied to it.
    """
    cdef Tally tallies[WINDOW + 1]
    cdef int lengths[WINDOW]
    cdef Probe probes[WINDOW]
    cdef Hit hits[WINDOW + 1]
    cdef size_t i, probe_count = 0, hit_count
    cdef Entry entry
    cdef int n, history = -1

    for i in range(count):
        expect_word(store, words[i])
    if order > 1:
        probe_count = aim_at_bigrams(store, words, count, probes)
        fetch_all(store, 2, probes, probe_count)
    tallies[count] = Tally(0, 0)
    for i in range(count, 0, -1):
        find_word(store, words + i - 1, &entry)
        on_unigram(rule, tallies + i - 1, entry.value)
        lengths[i - 1] = 1
        if order > 1:
            on_context(rule, tallies + i, entry.weight)

    n = 2
    while probe_count:
        hit_count = find_all(store, n, words, probes, probe_count, hits)
        probe_count = aim_further(store, n, words, hits, hit_count, probes) if n < order else 0
        fetch_all(store, n + 1, probes, probe_count)
        record(store, rule, n, n < order, hits, hit_count, tallies, lengths)
        n += 1

    for i in range(count):
        history = 0 if words[i] == BOS else min(history + 1, order - 1)
        if i >= overlap:
            scores[i] = score_of(rule, tallies + i, history, lengths[i - (i > 0)], lengths[i])
            matched[i] = lengths[i]
    return 0


cdef int score_tokens(
    store_t store,
    const rule_t* rule,
    int order,
    const word_t* words,
    size_t count,
    double* scores,
    uint8_t* matched,
) except -1 nogil:
    cdef size_t start, overlap, done = 0
    while done < count:
        overlap = order - 1 if done else 0
        start = done - overlap
        done = min(start + WINDOW, count)
        score_window(
            store, rule, order, words + start, done - start, overlap, scores + start,
            matched + start,
        )
    return 0


cdef inline word_t* spell_context(const Context* state, int order, word_t* ngram) noexcept nogil:
    """Write the context's words for the trie, and return where the next word goes."""
    cdef size_t i, depth = min(state.depth, <uint32_t>order - 1)
    for i in range(depth):
        ngram[depth - 1 - i] = state.suffixes[i].word
    return ngram + depth


cdef inline int aim_after(
    store_t store, int order, const Context* state, word_t word, Probe* probes
) noexcept nogil:
    """Start to fetch the word after each suffix of the context, and return their number."""
    cdef int i, depth = min(state.depth, <uint32_t>order - 1)
    cdef const Level* level
    for i in range(depth):
        level = level_of(store, i + 2)
        probes[i] = aim(store, level, state.suffixes[i].hash, state.suffixes[i].slot, word, 0)
        fetch(store, level, probes + i)
    return depth


cdef inline int begin_step(
    store_t store, const rule_t* rule, int order, const word_t* word, Step* step
) except -1 nogil:
    cdef Entry entry
    cdef int i
    for i in range(1, order - 1):
        step.after.suffixes[i] = Suffix(0, 0, 0, 0)
    find_word(store, word, &entry)
    step.word, step.value, step.matched = word[0], entry.value, 1
    step.after.history = min(<int>step.state.history, order - 2) + 1 if needs_history(rule) else 0
    step.after.depth = order > 1
    if order > 1:
        step.after.suffixes[0] = Suffix(extend_hash(0, word[0]), entry.weight, word[0], word[0])
    return 0


cdef inline void record_step(
    store_t store, const rule_t* rule, int order, const Level* level, int n, place_t place,
    Step* step,
) noexcept nogil:
    cdef const Suffix* context = step.state.suffixes + (n - 2)
    cdef double value = value_at(store, level, place)
    if rule_t is Counting or not isnan(value):
        step.value, step.matched = value, n
    if n < order:
        step.after.suffixes[n - 1] = Suffix(
            extend_hash(context.hash, step.word),
            weight_at(store, rule, level, place, value),
            slot_of(store, level, place),
            context.word,
        )
        step.after.depth = n


cdef inline double finish_step(const rule_t* rule, int order, const Step* step) noexcept nogil:
    cdef Context* after = step.after
    cdef const Context* state = step.state
    cdef int i, depth = min(state.depth, <uint32_t>order - 1)
    cdef Tally tally
    on_unigram(rule, &tally, step.value)
    if rule_t is Backoff:
        for i in range(order - 1):
            on_context(rule, &tally, kept_if(i + 1 >= step.matched, state.suffixes[i].weight))
    elif depth:
        on_context(rule, &tally, state.suffixes[depth - 1].weight)
    # A count doubles as the context's total, which is right unless the sentence has ended.
    while after.depth and (
        is_dead_end(after.suffixes[after.depth - 1].weight)
        or rule_t is Counting and step.word == EOS
    ):
        after.depth -= 1
        after.suffixes[after.depth] = Suffix(0, 0, 0, 0)
    if step.word == BOS:
        return 0.0 if rule_t is Counting else -INFINITY
    return score_of(rule, &tally, state.history, depth, step.matched)


cdef int advance(
    store_t store,
    const rule_t* rule,
    int order,
    const Context* state,
    word_t word,
    Context* after,
    double* logprob,
) except -1 nogil:
    """Fetch every order at once: a lone step has nothing else to overlap a miss with."""
    cdef Probe probes[MAX_ORDER]
    cdef word_t ngram[MAX_ORDER]
    cdef word_t* last = spell_context(state, order, ngram) if store_t is Trie else ngram
    cdef int n, depth = aim_after(store, order, state, word, probes)
    cdef place_t place
    cdef Step step
    step.state, step.after, last[0] = state, after, word
    begin_step(store, rule, order, last, &step)
    for n in range(2, depth + 2):
        place = find(store, level_of(store, n), n, probes + (n - 2), last)
        if place == ABSENT:
            break
        record_step(store, rule, order, level_of(store, n), n, place, &step)
    cdef double score = finish_step(rule, order, &step)
    logprob[0] = to_log10(score) if rule_t is Counting else score
    return step.matched


cdef size_t aim_steps(
    Index index, int n, const Step* steps, const Hit* hits, size_t count, Probe* probes
) noexcept nogil:
    """Start to fetch the n-grams of those steps among `hits` whose contexts are long enough."""
    cdef Level level = index.levels[n]
    cdef const Step* step
    cdef const Suffix* context
    cdef size_t j, kept = 0
    for j in range(count):
        step = steps + hits[j].position
        context = step.state.suffixes + (n - 2)
        probes[kept] = aim(index, &level, context.hash, context.slot, step.word, hits[j].position)
        kept += step.state.depth >= <uint32_t>n - 1
    fetch_all(index, n, probes, kept)
    return kept


cdef int advance_all(
    Index index, const rule_t* rule, int order, Step* steps, size_t count, double* logprobs
) except -1 nogil:
    """Take the steps order by order, as `score_window` does."""
    cdef Probe probes[STEPS_AT_ONCE]
    cdef Hit hits[STEPS_AT_ONCE + 1]
    cdef size_t j, hit_count, probe_count = 0
    cdef Level level
    cdef int n = 2
    if not count:
        return 0
    for j in range(count):
        hits[j].position = j
        expect_word(index, steps[j].word)
    if order > 1:
        probe_count = aim_steps(index, 2, steps, hits, count, probes)
    for j in range(count):
        begin_step(index, rule, order, &steps[j].word, steps + j)
    while probe_count:
        hit_count = find_all(index, n, NULL, probes, probe_count, hits)
        probe_count = aim_steps(index, n + 1, steps, hits, hit_count, probes) if n < order else 0
        level = index.levels[n]
        for j in range(hit_count):
            record_step(index, rule, order, &level, n, hits[j].place, steps + hits[j].position)
        n += 1
    for j in range(count):
        logprobs[j] = finish_step(rule, order, steps + j)
    if rule_t is Counting:
        for j in range(count):
            logprobs[j] = to_log10(logprobs[j])
    return 0


cdef inline size_t context_size(int order) noexcept nogil:
    return sizeof(Context) - (MAX_ORDER + 1 - order) * sizeof(Suffix)


cdef int find_successors(
    store_t store, const Context* state, int depth, word_t* words, size_t count, double* values
) except -1:
    cdef word_t ngram[MAX_ORDER]
    cdef word_t* last = spell_context(state, MAX_ORDER, ngram)
    cdef const Level* level = level_of(store, depth + 1)
    cdef size_t i, kept = 0
    cdef const Suffix* context = state.suffixes + (depth - 1)
    cdef place_t place
    cdef Probe probe
    cdef Entry entry
    if depth == 0:
        for i in range(count):
            find_word(store, words + i, &entry)
            values[i] = entry.value
        return count
    for i in range(count):
        probe = aim(store, level, context.hash, context.slot, words[min(i + 16, count - 1)], 0)
        fetch(store, level, &probe)
        probe = aim(store, level, context.hash, context.slot, words[i], 0)
        last[0] = words[i]
        place = find(store, level, depth + 1, &probe, last)
        if place != ABSENT:
            words[kept] = words[i]
            values[kept] = value_at(store, level, place)
            kept += 1
    return kept


cdef class NgramWalker(Scorer):
    """Scores from the index if there is one, else from the trie.

    `counting` is (k, tokens, separate_totals) if the stores hold counts, and None if they hold a
    back-off model.
    """

    def __init__(
        self, int order, size_t vocabulary_size, Index index, Trie trie, counting, double penalty=0
    ):
        if not 1 <= order <= MAX_ORDER or (trie is None if index is None else index.order != order):
            raise ValueError("the order does not fit the stores")
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.state_size = context_size(order)
        self.needs_gil = index is None
        self.index = index
        self.trie = trie
        self.counts = self.linear = counting is not None
        if self.counts:
            self.counting = Counting(counting[0], vocabulary_size - 1, counting[1], counting[2])
        self.backoff.penalty = penalty

    cdef int score_tokens(
        self, const word_t* words, size_t count, double* scores, uint8_t* matched
    ) except -1 nogil:
        cdef int n = self.order
        cdef const Counting* rule = &self.counting
        if self.needs_gil and self.counts:
            return score_tokens(self.trie, rule, n, words, count, scores, matched)
        if self.needs_gil:
            return score_tokens(self.trie, &self.backoff, n, words, count, scores, matched)
        if self.counts:
            return score_tokens(self.index, rule, n, words, count, scores, matched)
        return score_tokens(self.index, &self.backoff, n, words, count, scores, matched)

    cdef void expect(self, const void* state, word_t word) noexcept nogil:
        cdef Probe probes[MAX_ORDER]
        if not self.needs_gil:
            aim_after(self.index, self.order, <const Context*>state, word, probes)
            expect_word(self.index, word)

    cdef int advance_all(self, const Steps* batch) except -1 nogil:
        cdef Step steps[STEPS_AT_ONCE]
        cdef size_t i, count = batch.count
        if self.needs_gil:
            return Scorer.advance_all(self, batch)
        for i in range(count):
            steps[i].state = <const Context*>(batch.states + i * batch.state_stride)
            steps[i].after = <Context*>(batch.after + i * batch.after_stride)
            steps[i].word = batch.words[i]
        if self.counts:
            return advance_all(self.index, &self.counting, self.order, steps, count, batch.logprobs)
        return advance_all(self.index, &self.backoff, self.order, steps, count, batch.logprobs)

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef const Context* source = <const Context*>state
        cdef Context* target = <Context*>after
        cdef const Counting* rule = &self.counting
        if self.needs_gil and self.counts:
            return advance(self.trie, rule, self.order, source, word, target, logprob)
        if self.needs_gil:
            return advance(self.trie, &self.backoff, self.order, source, word, target, logprob)
        if self.counts:
            return advance(self.index, rule, self.order, source, word, target, logprob)
        return advance(self.index, &self.backoff, self.order, source, word, target, logprob)

    cdef int find_successors(
        self, const Context* state, int depth, word_t* words, size_t count, double* values
    ) except -1:
        """Keep the words that follow the state's last `depth`; return their number and values."""
        if self.needs_gil:
            return find_successors(self.trie, state, depth, words, count, values)
        return find_successors(self.index, state, depth, words, count, values)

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
