"""Scoring whole sentences: the hot loop, written once for both stores and both rules.

A stored n-gram's context and suffix are stored too, so a word's look-ups stop at the first miss.
Whether a look-up hits cannot be predicted, so the loops avoid branching on it.
"""

from libc.math cimport isnan
from libc.stdint cimport uint8_t

from _ngram_core.runtime.bits cimport extend_hash
from _ngram_core.runtime.words cimport BOS, EOS, MAX_ORDER, word_t
from _ngram_core.query.ngram.probes cimport WINDOW, Hit, fetch_all, find_all
from _ngram_core.query.ngram.rules cimport (
    Counting,
    Tally,
    on_context,
    on_match,
    on_unigram,
    rule_t,
    score_of,
)
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.ngram.stores cimport (
    Probe,
    aim,
    check_file,
    copy_level,
    expect_word,
    find_word,
    slot_of,
    store_t,
    value_at,
    weight_at,
)
from _ngram_core.store.entry cimport Entry
from _ngram_core.store.index cimport Index, Level
from _ngram_core.store.trie cimport Trie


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
        if rule_t is Counting and order > 1 and words[i] == EOS:
            # A count doubles as the context's total, which is right unless the sentence has ended.
            tallies[i + 1].total = 0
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
    return check_file(store)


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
        self.needs_gil = index is None
        self.index = index
        self.trie = trie
        self.counts = self.linear = counting is not None
        if self.counts:
            self.counting = Counting(counting[0], vocabulary_size - 1, counting[1], counting[2])
        self.backoff.penalty = penalty

    def check_file(self):
        if self.needs_gil:
            check_file(self.trie)
        else:
            check_file(self.index)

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
