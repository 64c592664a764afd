# Scoring one word after a state: alone, for many states, or for many words after one state.
#
# Unlike sentences.pxd, this finds a word's contexts in the state and must write the next state.
# Each of its three loops orders the look-ups so that as many cache misses as possible overlap.

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash, load64
from _ngram_core.runtime.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.ngram.probes cimport (
    Hit,
    Probe,
    check_file,
    find,
    find_all,
    find_word,
    level_of,
    make_probe,
    prefetch_probe,
    prefetch_probes,
    prefetch_word,
    slot_of,
    store_t,
    value_at,
    backoff_or_total_at,
)
from _ngram_core.query.ngram.rules cimport (
    Backoff,
    Counting,
    Partial,
    zero_unless,
    needs_history,
    on_context,
    on_unigram,
    rule_t,
    score_of,
)
from _ngram_core.query.scorer cimport STEPS_AT_ONCE, to_log10
from _ngram_core.store.entry cimport ABSENT, Entry, place_t
from _ngram_core.store.index cimport Index, Level
from _ngram_core.store.trie cimport Trie


cdef enum:
    # How many words ahead `keep_successors` prefetches.
    AHEAD = 16


# One suffix of a state's context.
cdef struct Suffix:
    uint64_t hash  # of its words
    double backoff_or_total
    uint32_t slot  # where the index keeps it
    word_t word  # its first word


# An n-gram model's state.
cdef struct Context:
    # Words seen, at most order - 1. It stays 0 under a rule that does not need it.
    uint32_t history
    # How many suffixes the model stores and can extend. The rest are zeros.
    uint32_t depth
    # suffixes[i] has i + 1 words. Only the first order - 1 exist in memory.
    Suffix suffixes[MAX_ORDER]


# One word after one state, with its longest match so far.
cdef struct Step:
    const Context* state
    Context* after
    double value  # what the longest match stores
    word_t word
    int matched  # its length


cdef inline int depth_of(const Context* state, int order) noexcept nogil:
    """A state that was unpickled or unpacked may hold any bytes."""
    return min(state.depth, <uint32_t>order - 1)


cdef inline bint is_dead_end(double backoff_or_total) noexcept nogil:
    """Whether a context can affect no later word, which the stores mark with +0.0."""
    return load64(&backoff_or_total) == 0


cdef inline word_t* spell_context(const Context* state, int order, word_t* ngram) noexcept nogil:
    """Write the context's words for the trie, and return where the next word goes."""
    cdef size_t i, depth = depth_of(state, order)
    for i in range(depth):
        ngram[depth - 1 - i] = state.suffixes[i].word
    return ngram + depth


cdef inline int probe_suffixes(
    store_t store, int order, const Context* state, word_t word, Probe* probes
) noexcept nogil:
    """Start to fetch the word after each suffix of the context, and return their number."""
    cdef int i, depth = depth_of(state, order)
    cdef const Level* level
    cdef const Suffix* suffix
    for i in range(depth):
        level = level_of(store, i + 2)
        suffix = state.suffixes + i
        probes[i] = make_probe(store, level, suffix.hash, suffix.slot, word, 0)
        prefetch_probe(store, level, probes + i)
    return depth


cdef inline int begin_step(
    store_t store, const rule_t* rule, int order, const word_t* word, Step* step
) except -1 nogil:
    """Start with the word's unigram as its longest match."""
    cdef Entry entry
    cdef int i
    for i in range(1, order - 1):
        step.after.suffixes[i] = Suffix(0, 0, 0, 0)
    find_word(store, word, &entry)
    step.word, step.value, step.matched = word[0], entry.value, 1
    step.after.history = min(<int>step.state.history, order - 2) + 1 if needs_history(rule) else 0
    step.after.depth = order > 1
    if order > 1:
        step.after.suffixes[0] = Suffix(
            extend_hash(0, word[0]), entry.backoff_or_total, word[0], word[0]
        )
    return 0


cdef inline void record_step(
    store_t store, const rule_t* rule, int order, const Level* level, int n, place_t place,
    Step* step,
) noexcept nogil:
    """Take an n-gram that was found as the longest match, and as a suffix of the next state."""
    cdef const Suffix* context = step.state.suffixes + (n - 2)
    cdef double value = value_at(store, level, place)
    if rule_t is Counting or not isnan(value):
        step.value, step.matched = value, n
    if n < order:
        step.after.suffixes[n - 1] = Suffix(
            extend_hash(context.hash, step.word),
            backoff_or_total_at(store, rule, level, place, value),
            slot_of(store, level, place),
            context.word,
        )
        step.after.depth = n


cdef inline double score_step(const rule_t* rule, int order, const Step* step) noexcept nogil:
    """Apply the rule to a step whose look-ups are done."""
    cdef const Context* state = step.state
    cdef int i, depth = depth_of(state, order)
    cdef Partial partial
    on_unigram(rule, &partial, step.value)
    if rule_t is Backoff:
        for i in range(order - 1):
            on_context(
                rule, &partial,
                zero_unless(i + 1 >= step.matched, state.suffixes[i].backoff_or_total),
            )
    elif depth:
        on_context(rule, &partial, state.suffixes[depth - 1].backoff_or_total)
    return score_of(rule, &partial, state.history, depth, step.matched)


cdef inline double finish_step(const rule_t* rule, int order, const Step* step) noexcept nogil:
    """Cut the next state to the suffixes that can still match, and return the word's score."""
    cdef Context* after = step.after
    # A count doubles as the context's total, which is right unless the sentence has ended.
    while after.depth and (
        is_dead_end(after.suffixes[after.depth - 1].backoff_or_total)
        or (rule_t is Counting and step.word == EOS)
    ):
        after.depth -= 1
        after.suffixes[after.depth] = Suffix(0, 0, 0, 0)
    if step.word == BOS:
        return 0.0 if rule_t is Counting else -INFINITY
    return score_step(rule, order, step)


cdef inline int take_step(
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
    cdef int n, depth = probe_suffixes(store, order, state, word, probes)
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


cdef inline size_t probe_steps(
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
        probes[kept] = make_probe(
            index, &level, context.hash, context.slot, step.word, hits[j].position
        )
        kept += step.state.depth >= <uint32_t>n - 1
    prefetch_probes(index, n, probes, kept)
    return kept


cdef inline int take_steps(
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
        prefetch_word(index, steps[j].word)
    if order > 1:
        probe_count = probe_steps(index, 2, steps, hits, count, probes)
    for j in range(count):
        begin_step(index, rule, order, &steps[j].word, steps + j)
    while probe_count:
        hit_count = find_all(index, n, NULL, probes, probe_count, hits)
        probe_count = probe_steps(index, n + 1, steps, hits, hit_count, probes) if n < order else 0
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


cdef inline int keep_successors(
    store_t store, const Context* state, int depth, word_t* words, size_t count, double* values
) except -1:
    cdef word_t ngram[MAX_ORDER]
    cdef word_t* last = spell_context(state, depth + 1, ngram)
    cdef const Level* level = level_of(store, depth + 1)
    cdef size_t i, kept = 0
    cdef const Suffix* context = state.suffixes + (depth - 1)
    cdef place_t place
    cdef Probe probe
    cdef word_t later
    cdef Entry entry
    if depth == 0:
        for i in range(count):
            find_word(store, words + i, &entry)
            values[i] = entry.value
        check_file(store)
        return count
    for i in range(count):
        later = words[min(i + AHEAD, count - 1)]
        probe = make_probe(store, level, context.hash, context.slot, later, 0)
        prefetch_probe(store, level, &probe)
        probe = make_probe(store, level, context.hash, context.slot, words[i], 0)
        last[0] = words[i]
        place = find(store, level, depth + 1, &probe, last)
        if place != ABSENT:
            words[kept] = words[i]
            values[kept] = value_at(store, level, place)
            kept += 1
    check_file(store)
    return kept
