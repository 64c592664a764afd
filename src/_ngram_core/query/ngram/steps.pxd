# Scoring one word after a state: alone, or for many states at once.
#
# Unlike sentences.pxd, this finds a word's contexts in the state and must write the next state.
# Each of its loops orders the look-ups so that as many cache misses as possible overlap.

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash, load64
from _ngram_core.runtime.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.ngram.probes cimport (
    Hit, as_context, backoff_or_total_at, begin_words, check_file, copy_level, find_all,
    find_in_index, level_of, make_probe, prefetch_probe, prefetch_probes, prefetch_values, slot_of,
    store_t, value_at, word_entry,
)
from _ngram_core.query.ngram.rules cimport (
    Backoff, Counting, Partial, needs_history, on_context, on_unigram, rule_t, score_of, zero_unless
)
from _ngram_core.query.scorer cimport STEPS_AT_ONCE, to_log10
from _ngram_core.store.entry cimport ABSENT, Entry, Probe, place_t
from _ngram_core.store.index cimport Index, Level
from _ngram_core.store.trie cimport Trie, Unigram, find_ngrams, place_of


# One suffix of a state's context.
cdef struct Suffix:
    uint64_t name  # how probes name it as their context, but see `name_in_state`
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


cdef inline void spell_context(const Context* state, int length, word_t* words) noexcept nogil:
    """Write the state's last `length` words."""
    cdef int i
    for i in range(length):
        words[length - 1 - i] = state.suffixes[i].word


cdef inline uint64_t name_in_state(
    store_t store, uint64_t context, word_t word, const place_t* place
) noexcept nogil:
    """With a trie of format 1 a state has hashes, as those have that 0.3.0 pickled."""
    if store_t is Trie:
        if store.is_format_1:
            return extend_hash(context, word)
    return as_context(store, context, word, place)


cdef inline int probe_after(
    store_t store, const Level* level, int n, const Context* state, word_t word, size_t position,
    Probe* probe,
) except -1 nogil:
    """Make the probe for a word after the state's last n - 1."""
    cdef const Suffix* suffix = state.suffixes + (n - 2)
    cdef word_t words[MAX_ORDER]
    probe[0] = make_probe(store, level, n, suffix.name, suffix.slot, word, position)
    if store_t is Trie:
        if store.is_format_1 and state.depth >= <uint32_t>n - 1:
            spell_context(state, n - 1, words)
            probe.context = place_of(store, words, n - 1)
    return 0


cdef inline int probe_suffixes(
    store_t store, int order, const Context* state, word_t word, Probe* probes
) except -1 nogil:
    """Start to fetch the word after each suffix of the context, and return their number."""
    cdef int n, depth = depth_of(state, order)
    for n in range(2, depth + 2):
        probe_after(store, level_of(store, n), n, state, word, 0, probes + (n - 2))
        prefetch_probe(store, level_of(store, n), probes + (n - 2))
    return depth


cdef inline int begin_step(
    store_t store, const rule_t* rule, int order, const Unigram* unigram, Step* step
) except -1 nogil:
    """Start with the word's unigram as its longest match."""
    cdef word_t word = step.word
    cdef Entry entry
    cdef int i
    for i in range(1, order - 1):
        step.after.suffixes[i] = Suffix(0, 0, 0, 0)
    word_entry(store, word, unigram, &entry)
    step.value, step.matched = entry.value, 1
    step.after.history = min(<int>step.state.history, order - 2) + 1 if needs_history(rule) else 0
    step.after.depth = order > 1
    if order > 1:
        step.after.suffixes[0] = Suffix(
            name_in_state(store, 0, word, &unigram.place), entry.backoff_or_total, word, word
        )
    return 0


cdef inline void record_step(
    store_t store, const rule_t* rule, int order, const Level* level, int n, place_t place,
    Step* step,
) noexcept nogil:
    """Take an n-gram that was found as the longest match, and as a suffix of the next state."""
    cdef const Suffix* context = step.state.suffixes + (n - 2)
    cdef double value = value_at(store, level, n, place)
    if rule_t is Counting or not isnan(value):
        step.value, step.matched = value, n
    if n < order:
        step.after.suffixes[n - 1] = Suffix(
            name_in_state(store, context.name, step.word, &place),
            backoff_or_total_at(store, rule, level, n, place, value),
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
    cdef place_t places[MAX_ORDER]
    cdef int n, depth = probe_suffixes(store, order, state, word, probes)
    cdef place_t place
    cdef Unigram unigram
    cdef Step step
    step.state, step.after, step.word = state, after, word
    if store_t is Trie:
        begin_words(store, &word, 1, &unigram)
        find_ngrams(store, probes, depth, places)
        for n in range(depth):
            if places[n] != ABSENT:
                prefetch_values(store, places[n])
    begin_step(store, rule, order, &unigram, &step)
    for n in range(2, depth + 2):
        if store_t is Trie:
            place = places[n - 2]
        else:
            place = find_in_index(level_of(store, n), probes + (n - 2))
        if place == ABSENT:
            break
        record_step(store, rule, order, level_of(store, n), n, place, &step)
    cdef double score = finish_step(rule, order, &step)
    check_file(store)
    logprob[0] = to_log10(score) if rule_t is Counting else score
    return step.matched


cdef inline Py_ssize_t probe_steps(
    store_t store, int n, const Step* steps, const Hit* hits, size_t count, Probe* probes
) except -1 nogil:
    """Start to fetch the n-grams of those steps among `hits` whose contexts are long enough."""
    cdef const Step* step
    cdef size_t j, kept = 0
    cdef Level level
    copy_level(store, n, &level)
    for j in range(count):
        step = steps + hits[j].position
        probe_after(store, &level, n, step.state, step.word, hits[j].position, probes + kept)
        kept += step.state.depth >= <uint32_t>n - 1
    prefetch_probes(store, n, probes, kept)
    return kept


cdef inline int take_steps(
    store_t store, const rule_t* rule, int order, Step* steps, size_t count, double* logprobs
) except -1 nogil:
    """Take the steps order by order, as `score_window` does."""
    cdef word_t words[STEPS_AT_ONCE]
    cdef Unigram unigrams[STEPS_AT_ONCE]
    cdef Probe probes[STEPS_AT_ONCE]
    cdef Hit hits[STEPS_AT_ONCE + 1]
    cdef size_t j, hit_count, probe_count = 0
    cdef Level level
    cdef int n = 2
    if not count:
        return 0
    for j in range(count):
        hits[j].position, words[j] = j, steps[j].word
    begin_words(store, words, count, unigrams)
    if order > 1:
        probe_count = probe_steps(store, 2, steps, hits, count, probes)
    for j in range(count):
        begin_step(store, rule, order, unigrams + j, steps + j)
    while probe_count:
        hit_count = find_all(store, n, probes, probe_count, hits)
        probe_count = probe_steps(store, n + 1, steps, hits, hit_count, probes) if n < order else 0
        copy_level(store, n, &level)
        for j in range(hit_count):
            record_step(store, rule, order, &level, n, hits[j].place, steps + hits[j].position)
        n += 1
    for j in range(count):
        logprobs[j] = finish_step(rule, order, steps + j)
    if rule_t is Counting:
        for j in range(count):
            logprobs[j] = to_log10(logprobs[j])
    return check_file(store)
