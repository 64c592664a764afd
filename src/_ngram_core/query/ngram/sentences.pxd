# Scoring whole sentences: the hot loop, written once for both stores and both rules.
#
# `match_by_orders` works on any model. trie_walk.pxd and suffix_walk.pxd find the same matches more
# quickly in a trie without placeholders, and in an index with suffix links.
#
# A stored n-gram's context and suffix are stored too, so a word's look-ups stop at the first miss.
# Whether a look-up hits cannot be predicted, so the loops avoid branching on it.

from libc.math cimport isnan
from libc.stdint cimport uint8_t

from _ngram_core.runtime.bits cimport publish, published
from _ngram_core.runtime.words cimport BOS, EOS, word_t
from _ngram_core.query.ngram.probes cimport (
    Hit, as_context, backoff_or_total_at, begin_words, check_file, copy_level, find_all,
    make_probe, prefetch_probes, slot_of, store_t, value_at, word_entry,
)
from _ngram_core.query.ngram.rules cimport (
    Counting, Partial, on_context, on_match, on_unigram, rule_t, score_of
)
from _ngram_core.query.ngram.suffix_walk cimport match_by_links
from _ngram_core.query.ngram.trie_walk cimport match_by_walks
from _ngram_core.store.entry cimport WINDOW, Entry, Probe
from _ngram_core.store.index cimport Level
from _ngram_core.store.trie cimport Trie, Unigram


cdef inline size_t probe_bigrams(
    store_t store, const word_t* words, const Unigram* unigrams, size_t count, Probe* probes
) noexcept nogil:
    cdef size_t i, kept = 0
    cdef Level level
    copy_level(store, 2, &level)
    for i in range(count - 1, 0, -1):
        probes[kept] = make_probe(
            store, &level, 2, as_context(store, 0, words[i - 1], &unigrams[i - 1].place),
            words[i - 1], words[i], i,
        )
        kept += words[i] != BOS
    return kept


cdef inline size_t probe_longer(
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
        probes[j] = make_probe(
            store, &above, n + 1, as_context(store, hit.context, words[i], &hit.place),
            slot_of(store, &level, hit.place), words[i + 1], i + 1,
        )
    return kept


cdef inline void record_hits(
    store_t store,
    const rule_t* rule,
    int n,
    bint can_be_contexts,
    const Hit* hits,
    size_t count,
    Partial* partials,
    int* lengths,
) noexcept nogil:
    """Apply each n-gram that was found to its last word, and as a context to the word after."""
    cdef size_t j, i
    cdef double value
    cdef Level level
    copy_level(store, n, &level)
    for j in range(count):
        i = hits[j].position
        value = value_at(store, &level, n, hits[j].place)
        if rule_t is Counting or not isnan(value):
            on_match(partials + i, value)
            lengths[i] = n
        if can_be_contexts:
            on_context(
                rule, partials + i + 1,
                backoff_or_total_at(store, rule, &level, n, hits[j].place, value),
            )


cdef inline int match_by_orders(
    store_t store, const rule_t* rule, int order, const word_t* words, size_t count,
    Partial* partials, int* lengths,
) except -1 nogil:
    """Find all the bigrams, then the trigrams and so on, so that their cache misses overlap.

    The arrays go by the position where an n-gram ends. The lists of positions run backwards, so
    that a word's own match is recorded before its context's back-off or total is applied to it.
    """
    cdef Unigram unigrams[WINDOW]
    cdef Probe probes[WINDOW]
    cdef Hit hits[WINDOW + 1]
    cdef size_t i, probe_count = 0, hit_count
    cdef Entry entry
    cdef int n

    begin_words(store, words, count, unigrams)
    if order > 1:
        probe_count = probe_bigrams(store, words, unigrams, count, probes)
        prefetch_probes(store, 2, probes, probe_count)
    partials[count] = Partial(0, 0)
    for i in range(count, 0, -1):
        word_entry(store, words[i - 1], unigrams + i - 1, &entry)
        on_unigram(rule, partials + i - 1, entry.value)
        lengths[i - 1] = 1
        if order > 1:
            on_context(rule, partials + i, entry.backoff_or_total)

    n = 2
    while probe_count:
        hit_count = find_all(store, n, probes, probe_count, hits)
        probe_count = probe_longer(store, n, words, hits, hit_count, probes) if n < order else 0
        prefetch_probes(store, n + 1, probes, probe_count)
        record_hits(store, rule, n, n < order, hits, hit_count, partials, lengths)
        n += 1
    return 0


cdef inline int score_window(
    store_t store,
    const rule_t* rule,
    int order,
    const word_t* words,
    size_t count,
    size_t overlap,
    double* scores,
    uint8_t* matched,
) except -1 nogil:
    """Score up to WINDOW words, of which the first `overlap` are only context."""
    cdef Partial partials[WINDOW + 1]
    cdef int lengths[WINDOW]
    cdef size_t i
    cdef int history = -1
    if store_t is Trie:
        if published(&store.has_placeholders) != NULL:
            match_by_orders(store, rule, order, words, count, partials, lengths)
        elif not match_by_walks(store, rule, order, words, count, partials, lengths):
            publish(&store.has_placeholders, <void*>store)
            match_by_orders(store, rule, order, words, count, partials, lengths)
    elif store.has_links:
        match_by_links(store, rule, order, words, count, partials, lengths)
    else:
        match_by_orders(store, rule, order, words, count, partials, lengths)
    for i in range(count):
        history = 0 if words[i] == BOS else min(history + 1, order - 1)
        if i >= overlap:
            scores[i] = score_of(rule, partials + i, history, lengths[i - (i > 0)], lengths[i])
            matched[i] = lengths[i]
        if rule_t is Counting and order > 1 and words[i] == EOS:
            # A count doubles as the context's total, which is right unless the sentence has ended.
            partials[i + 1].total = 0
    return 0


cdef inline int score_sentences(
    store_t store,
    const rule_t* rule,
    int order,
    const word_t* words,
    size_t count,
    double* scores,
    uint8_t* matched,
) except -1 nogil:
    """Score a window at a time. Each repeats the last one's final words, as its context."""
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
