"""Scoring whole sentences: the hot loop, written once for both stores and both rules.

A stored n-gram's context and suffix are stored too, so a word's look-ups stop at the first miss.
"""

from libc.math cimport isnan
from libc.stdint cimport uint8_t
from libc.string cimport memset

from _ngram_core.base.bits cimport extend_hash
from _ngram_core.base.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.probes cimport fetch_all, find_all, mask_t, take_first
from _ngram_core.query.rules cimport (
    Backoff,
    Counting,
    Tally,
    on_context,
    on_match,
    on_unigram,
    rule_t,
    score_of,
)
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.stores cimport (
    Probe,
    aim,
    copy_level,
    expect_word,
    find_word,
    slot_of,
    store_t,
    value_at,
    weight_at,
)
from _ngram_core.store.entry cimport Entry, place_t
from _ngram_core.store.index cimport Index, Level
from _ngram_core.store.trie cimport Trie


cdef enum:
    # Tokens scored together. They exceed MAX_ORDER, by which windows overlap.
    MASKS = 4
    WINDOW = 64 * MASKS


# One order's stored n-grams, by the position where they start.
cdef struct Found:
    mask_t masks[MASKS + 1]
    place_t places[WINDOW]


cdef inline mask_t aim_at_bigrams(
    store_t store, const word_t* words, size_t count, Probe* probes
) noexcept nogil:
    cdef mask_t mask = 0
    cdef size_t i
    cdef Level level
    copy_level(store, 2, &level)
    for i in range(count):
        probes[i] = aim(store, &level, extend_hash(0, words[i]), words[i], words[i + 1])
        mask |= <mask_t>(words[i + 1] != BOS) << i
    return mask


cdef inline void aim_further(
    store_t store, int n, const word_t* last_words, const place_t* places, mask_t mask,
    Probe* probes,
) noexcept nogil:
    """Turn the probes that found n-grams into probes for the word after each."""
    cdef size_t i
    cdef Level level, above
    copy_level(store, n, &level)
    copy_level(store, n + 1, &above)
    while mask:
        i = take_first(&mask)
        probes[i] = aim(
            store, &above, extend_hash(probes[i].hash, last_words[i]),
            slot_of(store, &level, places[i]), last_words[i + 1],
        )


cdef inline mask_t record_matches(
    store_t store, const rule_t* rule, int n, const place_t* places, mask_t mask, Tally* tallies,
    uint8_t* lengths,
) noexcept nogil:
    """Return those that are more than placeholders."""
    cdef mask_t left = mask
    cdef size_t i
    cdef double value
    cdef Level level
    copy_level(store, n, &level)
    while left:
        i = take_first(&left)
        value = value_at(store, &level, places[i])
        if rule_t is Backoff and isnan(value):
            mask ^= 1ULL << i
        else:
            on_match(tallies + i, value)
            lengths[i] = n
    return mask


cdef inline void record_contexts(
    store_t store, const rule_t* rule, int n, const place_t* places, mask_t mask, Tally* tallies
) noexcept nogil:
    cdef size_t i
    cdef Level level
    copy_level(store, n, &level)
    while mask:
        i = take_first(&mask)
        on_context(rule, tallies + i, weight_at(store, &level, places[i]))


cdef inline int record_unigrams(
    store_t store, const rule_t* rule, int order, const word_t* words, size_t count, Tally* tallies
) except -1 nogil:
    cdef Entry entry
    cdef double weight = 0
    cdef size_t i
    for i in range(count):
        find_word(store, words + i, &entry)
        on_unigram(rule, tallies + i, entry.value)
        if i and order > 1:
            on_context(rule, tallies + i, weight)
        weight = entry.weight
    tallies[count] = Tally(0, 0)
    return 0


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
    """Find all the bigrams, then the trigrams and so on, so that their cache misses overlap."""
    cdef Tally tallies[WINDOW + 1]
    cdef uint8_t lengths[WINDOW]
    cdef Probe probes[WINDOW]
    cdef Found found[2]
    cdef mask_t wanted[MASKS]
    cdef mask_t sentence_starts[MASKS]
    cdef Found* now
    cdef const Found* shorter
    cdef mask_t any_hit, contexts
    cdef size_t i, at, m, masks = (count + 62) // 64 if order > 1 else 0
    cdef int n, context, history = -1
    cdef bint counts = rule_t is Counting

    for i in range(count):
        expect_word(store, words[i])
    for m in range(masks):
        at = 64 * m
        wanted[m] = aim_at_bigrams(store, words + at, min(count - 1 - at, 64UL), probes + at)
        fetch_all(store, 2, probes + at, wanted[m])
        sentence_starts[m] = ~wanted[m] << 1 | (words[at] == BOS or not at)
    record_unigrams(store, rule, order, words, count, tallies)
    memset(lengths, 1, sizeof(lengths))

    for n in range(2, order + 1):
        now, shorter = found + (n & 1), found + (~n & 1)
        now.masks[masks] = any_hit = 0
        for m in range(masks):
            at, now.masks[m] = 64 * m, wanted[m]
            find_all(store, n, words + at, probes + at, now.places + at, now.masks + m)
            any_hit |= now.masks[m]
        for m in range(masks if n < order else 0):
            # Two n-grams that overlap in all but one word may make one of the next order.
            at, wanted[m] = 64 * m, now.masks[m] & (now.masks[m] >> 1 | now.masks[m + 1] << 63)
            aim_further(store, n, words + at + n - 1, now.places + at, wanted[m], probes + at)
            fetch_all(store, n + 1, probes + at, wanted[m])
        for m in range(masks):
            at = 64 * m
            contexts = ~record_matches(
                store, rule, n, now.places + at, now.masks[m], tallies + at + n - 1,
                lengths + at + n - 1,
            )
            if counts:
                # That rule reads only the longest context that there can be, matched or not.
                contexts = ~0ULL if n == order else sentence_starts[m]
            if n > 2:
                record_contexts(
                    store, rule, n - 1, shorter.places + at, shorter.masks[m] & contexts,
                    tallies + at + n - 1,
                )
        if not any_hit:
            break

    for i in range(count):
        history = 0 if words[i] == BOS else min(history + 1, order - 1)
        if i >= overlap:
            # A count doubles as the context's total, which is right unless the sentence has ended.
            context = lengths[i - 1] if i and not (counts and words[i - 1] == EOS) else 0
            scores[i] = score_of(rule, tallies + i, history, context, lengths[i])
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


cdef class NgramWalker(Scorer):
    """Scores from the index if there is one, else from the trie.

    `counting` is (k, tokens) if the stores hold counts, and None if they hold a
    back-off model.
    """

    def __init__(
        self, int order, size_t vocabulary_size, Index index, Trie trie, counting, double penalty=0
    ):
        if not 1 <= order <= MAX_ORDER or (trie is None if index is None else index.order != order):
            raise ValueError("the order does not fit the stores")
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.needs_gil = index is None
        self.index = index
        self.trie = trie
        self.counts = self.linear = counting is not None
        if self.counts:
            self.counting = Counting(counting[0], vocabulary_size - 1, counting[1])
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
