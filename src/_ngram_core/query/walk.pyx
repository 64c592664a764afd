"""The hot loops, written once for both stores and both rules.

A stored n-gram's context and suffix are stored too, so a word's look-ups stop at the first miss.
Whether a look-up hits cannot be predicted, so the loops avoid branching on it: they write every
result, to a spare element if it is not wanted.
"""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from _ngram_core.base.bits cimport extend_hash, load64, prefetch
from _ngram_core.base.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.rules cimport (
    Backoff,
    Counting,
    Tally,
    log10_of,
    on_context,
    on_match,
    on_unigram,
    rule_t,
    uses_order,
)
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.store.entry cimport Entry
from _ngram_core.store.index cimport Index, Level, find_ngram, find_unigram, line_for
from _ngram_core.store.trie cimport Trie


ctypedef fused store_t:
    Index
    Trie


cdef enum:
    # Tokens scored together. It exceeds MAX_ORDER, by which windows overlap.
    WINDOW = 256
    SPARE = WINDOW
    # Look-ups in flight at once.
    LOOKAHEAD = 24


# An n-gram that was found and where it ends; then, as a context, where to look for the next.
cdef struct Match:
    uint64_t hash
    double weight
    uint32_t slot
    uint32_t position
    uint32_t line


cdef Backoff BACKOFF


cdef inline bint is_dead_end(double weight) noexcept nogil:
    return load64(&weight) == 0


cdef int find_in_trie(Trie trie, const word_t* last, int n, Entry* entry) except -1 with gil:
    return trie.find(last - n + 1, n, entry)


cdef inline const Level* level_of(store_t store, int n) noexcept nogil:
    if store_t is Index:
        return store.levels + n
    else:
        return NULL


cdef inline int find_word(store_t store, const word_t* word, Entry* entry) except -1 nogil:
    if store_t is Index:
        find_unigram(store.levels + 1, word[0], entry)
    else:
        find_in_trie(store, word, 1, entry)
    entry.slot = word[0]
    return 0


cdef inline uint32_t aim(
    store_t store, const Level* level, uint64_t context_hash, word_t word
) noexcept nogil:
    if store_t is Index:
        return line_for(&level.home, context_hash, word)
    else:
        return 0


cdef inline void fetch(store_t store, const Level* level, uint32_t line) noexcept nogil:
    if store_t is Index:
        prefetch(level.lines.data + line)


cdef inline int find(
    store_t store, const Level* level, int n, const Match* context, const word_t* last, Entry* entry
) except -1 nogil:
    """Look up the n words that end at `last`."""
    if store_t is Index:
        return find_ngram(level, context.line, context.hash, context.slot, last[0], entry)
    else:
        return find_in_trie(store, last, n, entry)


cdef int score_window(
    store_t store,
    const rule_t* rule,
    int order,
    const word_t* words,
    const uint8_t* positions,
    size_t count,
    size_t overlap,
    double* logprobs,
    uint8_t* matched,
) except -1 nogil:
    """Find all the bigrams, then the trigrams and so on, so that their cache misses overlap."""
    cdef Match matches[WINDOW + 1]
    cdef Tally tallies[WINDOW + 1]
    cdef uint8_t lengths[WINDOW + 1]
    cdef int history[WINDOW + 1]
    cdef const Level* level
    cdef Match match
    cdef Entry entry
    cdef size_t i, j, live = count, kept
    cdef bint found, real
    cdef int n

    for i in range(count):
        find_word(store, words + i, &entry)
        history[i] = min(<int>positions[i], order - 1)
        on_unigram(rule, tallies + i, history[i], entry.value)
        lengths[i] = 1
        matches[i] = Match(extend_hash(0, words[i]), entry.weight, entry.slot, i, 0)
    history[count] = 0
    tallies[SPARE] = Tally(0, 0)

    for n in range(2, order + 1):
        level = level_of(store, n)
        matches[live].position = 0
        kept = 0
        for j in range(live):
            match = matches[j]
            i = match.position = match.position + 1
            on_context(rule, tallies + either(uses_order(rule, n, history[i]), i), match.weight)
            matches[kept] = match
            kept += (
                (matches[j + 1].position == i) & (history[i] > 0) & (not is_dead_end(match.weight))
            )
        if not kept:
            break
        for j in range(kept):
            matches[j].line = aim(store, level, matches[j].hash, words[matches[j].position])
            if j < LOOKAHEAD:
                fetch(store, level, matches[j].line)
        live = 0
        for j in range(kept):
            fetch(store, level, matches[min(j + LOOKAHEAD, kept - 1)].line)
            match = matches[j]
            i = match.position
            found = find(store, level, n, &match, words + i, &entry)
            real = found & (not isnan(entry.value))
            on_match(tallies + either(real & uses_order(rule, n, history[i]), i), entry.value)
            lengths[either(real, i)] = n
            matches[live] = Match(extend_hash(match.hash, words[i]), entry.weight, entry.slot, i, 0)
            live += found

    for i in range(overlap, count):
        logprobs[i] = log10_of(rule, tallies + i)
        matched[i] = lengths[i]
    return 0


cdef inline size_t either(bint wanted, size_t position) noexcept nogil:
    return SPARE ^ (SPARE ^ position) & -<size_t>wanted


cdef int score_tokens(
    store_t store,
    const rule_t* rule,
    int order,
    const word_t* words,
    const uint8_t* positions,
    size_t count,
    double* logprobs,
    uint8_t* matched,
) except -1 nogil:
    cdef size_t start, overlap, done = 0
    while done < count:
        overlap = min(<int>positions[done], order - 1)
        start = done - overlap
        done = min(start + WINDOW, count)
        score_window(
            store, rule, order, words + start, positions + start, done - start, overlap,
            logprobs + start, matched + start,
        )
    return 0


cdef inline word_t* spell_context(const Context* state, word_t* ngram) noexcept nogil:
    """Write the context's words for the trie, and return where the next word goes."""
    cdef size_t i
    for i in range(state.depth):
        ngram[state.depth - 1 - i] = state.suffixes[i].word
    return ngram + state.depth


cdef int advance(
    store_t store,
    const rule_t* rule,
    int order,
    const Context* state,
    word_t word,
    Context* after,
    double* logprob,
) except -1 nogil:
    cdef uint32_t lines[MAX_ORDER]
    cdef word_t ngram[MAX_ORDER]
    cdef word_t* last = spell_context(state, ngram) if store_t is Trie else ngram
    cdef int i, n, length = 1, depth = state.depth, history = state.depth
    cdef const Suffix* suffix
    cdef bint found = True
    cdef Match context
    cdef Tally tally
    cdef Entry entry

    for i in range(depth):
        lines[i] = aim(store, level_of(store, i + 2), state.suffixes[i].hash, word)
        fetch(store, level_of(store, i + 2), lines[i])
    memset(after, 0, context_size(order))
    if rule_t is Counting:
        history = state.history
        after.history = min(history + 1, order - 1)

    last[0] = word
    find_word(store, last, &entry)
    on_unigram(rule, &tally, history, entry.value)
    if order > 1:
        after.suffixes[0] = Suffix(extend_hash(0, word), entry.weight, entry.slot, word)
        after.depth = 1
    for n in range(2, depth + 2):
        suffix = state.suffixes + (n - 2)
        if uses_order(rule, n, history):
            on_context(rule, &tally, suffix.weight)
        context = Match(suffix.hash, 0, suffix.slot, 0, lines[n - 2])
        found = found and find(store, level_of(store, n), n, &context, last, &entry)
        if not found:
            continue
        if not isnan(entry.value):
            length = n
            if uses_order(rule, n, history):
                on_match(&tally, entry.value)
        if n < order:
            after.suffixes[n - 1] = Suffix(
                extend_hash(suffix.hash, word), entry.weight, entry.slot, suffix.word
            )
            after.depth = n
    logprob[0] = -INFINITY if word == BOS else log10_of(rule, &tally)

    # A count doubles as the context's total, which is right unless the sentence has ended.
    while after.depth and (
        is_dead_end(after.suffixes[after.depth - 1].weight) or rule_t is Counting and word == EOS
    ):
        after.depth -= 1
        after.suffixes[after.depth] = Suffix(0, 0, 0, 0)
    return length


cdef inline size_t context_size(int order) noexcept nogil:
    return sizeof(Context) - (MAX_ORDER + 1 - order) * sizeof(Suffix)


cdef int find_successors(
    store_t store, const Context* state, int depth, word_t* words, size_t count, double* values
) except -1:
    cdef word_t ngram[MAX_ORDER]
    cdef word_t* last = spell_context(state, ngram)
    cdef const Level* level = level_of(store, depth + 1)
    cdef size_t i, kept = 0
    cdef Match context
    cdef Entry entry
    cdef bint found = True
    if depth:
        context = Match(state.suffixes[depth - 1].hash, 0, state.suffixes[depth - 1].slot, 0, 0)
    for i in range(count):
        last[0] = words[i]
        if depth:
            fetch(store, level, aim(store, level, context.hash, words[min(i + 16, count - 1)]))
            context.line = aim(store, level, context.hash, words[i])
            found = find(store, level, depth + 1, &context, last, &entry)
        else:
            find_word(store, last, &entry)
        words[kept] = words[i]
        values[kept] = entry.value
        kept += found
    return kept


cdef class NgramWalker(Scorer):
    """Scores from the index if there is one, else from the trie.

    `counting` is (k, tokens) if the stores hold counts, and None if they hold a back-off model.
    """

    def __init__(self, int order, size_t vocabulary_size, Index index, Trie trie, counting):
        if not 1 <= order <= MAX_ORDER or (trie is None if index is None else index.order != order):
            raise ValueError("the order does not fit the stores")
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.state_size = context_size(order)
        self.needs_gil = index is None
        self.index = index
        self.trie = trie
        self.counts = counting is not None
        if self.counts:
            self.counting = Counting(counting[0], vocabulary_size - 1, counting[1])

    cdef int score_tokens(
        self,
        const word_t* words,
        const uint8_t* history,
        size_t count,
        double* logprobs,
        uint8_t* matched,
    ) except -1 nogil:
        cdef int n = self.order
        cdef const Counting* rule = &self.counting
        if self.needs_gil and self.counts:
            return score_tokens(self.trie, rule, n, words, history, count, logprobs, matched)
        if self.needs_gil:
            return score_tokens(self.trie, &BACKOFF, n, words, history, count, logprobs, matched)
        if self.counts:
            return score_tokens(self.index, rule, n, words, history, count, logprobs, matched)
        return score_tokens(self.index, &BACKOFF, n, words, history, count, logprobs, matched)

    cdef int advance(
        self, const void* state, word_t word, void* after, double* logprob
    ) except -1 nogil:
        cdef const Context* source = <const Context*>state
        cdef Context* target = <Context*>after
        cdef const Counting* rule = &self.counting
        if self.needs_gil and self.counts:
            return advance(self.trie, rule, self.order, source, word, target, logprob)
        if self.needs_gil:
            return advance(self.trie, &BACKOFF, self.order, source, word, target, logprob)
        if self.counts:
            return advance(self.index, rule, self.order, source, word, target, logprob)
        return advance(self.index, &BACKOFF, self.order, source, word, target, logprob)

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
