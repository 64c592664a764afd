"""Scoring one word after a state: alone, for many states, or for many words after one state."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint32_t

from _ngram_core.runtime.bits cimport extend_hash, load64
from _ngram_core.runtime.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.ngram.probes cimport Hit, fetch_all, find_all
from _ngram_core.query.ngram.rules cimport (
    Backoff,
    Counting,
    Tally,
    kept_if,
    needs_history,
    on_context,
    on_unigram,
    rule_t,
    score_of,
    to_log10,
)
from _ngram_core.query.scorer cimport STEPS_AT_ONCE, Scorer, Steps
from _ngram_core.query.ngram.stores cimport (
    Probe,
    aim,
    check_file,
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
from _ngram_core.query.ngram.walk cimport NgramWalker
from _ngram_core.store.entry cimport ABSENT, Entry, place_t
from _ngram_core.store.index cimport Index, Level
from _ngram_core.store.trie cimport Trie


# One word after one state, with its longest match so far.
cdef struct Step:
    const Context* state
    Context* after
    double value
    word_t word
    int matched


cdef inline bint is_dead_end(double weight) noexcept nogil:
    return load64(&weight) == 0


cdef inline word_t* spell_context(const Context* state, int order, word_t* ngram) noexcept nogil:
    """Write the context's words for the trie, and return where the next word goes."""
    cdef size_t i, depth = depth_of(state, order)
    for i in range(depth):
        ngram[depth - 1 - i] = state.suffixes[i].word
    return ngram + depth


cdef inline int aim_after(
    store_t store, int order, const Context* state, word_t word, Probe* probes
) noexcept nogil:
    """Start to fetch the word after each suffix of the context, and return their number."""
    cdef int i, depth = depth_of(state, order)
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
    cdef int i, depth = depth_of(state, order)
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
    check_file(store)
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
    return check_file(index)


cdef int find_successors(
    store_t store, const Context* state, int depth, word_t* words, size_t count, double* values
) except -1:
    cdef word_t ngram[MAX_ORDER]
    cdef word_t* last = spell_context(state, depth + 1, ngram)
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
        check_file(store)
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
    check_file(store)
    return kept


cdef class NgramStepper(NgramWalker):
    def __init__(self, order, *arguments):
        super().__init__(order, *arguments)
        self.state_size = sizeof(Context) - (MAX_ORDER + 1 - self.order) * sizeof(Suffix)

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
