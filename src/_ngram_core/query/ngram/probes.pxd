# Looking n-grams up, in the index or the trie. Which is meant is settled at compile time.
#
# A look-up is split into making a probe, prefetching it and finding it, so that the cache misses
# of many can overlap. A probe names its context in the store's own way: see entry.pxd.

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash, prefetch
from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.query.ngram.rules cimport Counting, rule_t
from _ngram_core.store.entry cimport ABSENT, FAILED, HOT_WORDS, WINDOW, Entry, Probe, place_t
from _ngram_core.store.index cimport (
    ENTRY_BITS, ENTRY_MASK, OVERFLOWED, Field, Index, Level, bucket_for, find_at_home,
    find_overflowed, read_field, read_unigram, slot_at, unigram_bucket,
)
from _ngram_core.store.model_bytes cimport check_unchanged
from _ngram_core.store.shard cimport prefetch_numbers
from _ngram_core.store.trie cimport (
    Trie, Unigram, decoded, find_ngrams, find_unigrams, place_of, prefetch_successors, shard_at
)


ctypedef fused store_t:
    Index
    Trie


# An n-gram that was found.
cdef struct Hit:
    uint64_t context  # copied from its probe
    place_t place  # where the store keeps it
    size_t position  # copied from its probe


cdef inline const Level* level_of(store_t store, int n) noexcept nogil:
    if store_t is Index:
        return store.levels + n
    else:
        return NULL


cdef inline void copy_level(store_t store, int n, Level* level) noexcept nogil:
    """A local copy, which the compiler knows that no store can change."""
    if store_t is Index:
        level[0] = store.levels[n]


cdef inline int check_file(store_t store) except -1 nogil:
    """Call this after reading a store, and before anything that was read is passed on."""
    return check_unchanged(store.file)


cdef inline void prefetch_word(Index index, word_t word) noexcept nogil:
    # A hot word needs no bucket, and the first is always near.
    word &= -<word_t>(word >= HOT_WORDS)
    prefetch(index.levels[1].buckets.data + unigram_bucket(index.levels + 1, word))


cdef inline int begin_words(
    store_t store, const word_t* words, size_t count, Unigram* unigrams
) except -1 nogil:
    """Start on some words' unigrams. Only the trie must find them before it can go on."""
    cdef size_t i
    if store_t is Trie:
        return find_unigrams(store, words, count, unigrams)
    else:
        for i in range(count):
            prefetch_word(store, words[i])
        return 0


cdef inline int word_entry(
    store_t store, word_t word, const Unigram* unigram, Entry* entry
) except -1 nogil:
    if store_t is Trie:
        entry[0] = unigram.entry
    elif word < HOT_WORDS:
        entry[0] = store.hot_unigrams[word]
    else:
        read_unigram(store.levels + 1, word, entry)
    return 0


cdef inline uint64_t as_context(
    store_t store, uint64_t context, word_t word, const place_t* place
) noexcept nogil:
    """How probes name an n-gram as their context, given its own context, last word and place."""
    if store_t is Index:
        return extend_hash(context, word)
    else:
        return place[0]


cdef inline uint32_t slot_of(store_t store, const Level* level, place_t place) noexcept nogil:
    if store_t is Index:
        return slot_at(level, place)
    else:
        return 0


cdef inline Probe make_probe(
    store_t store, const Level* level, int n, uint64_t context, uint32_t slot, word_t word,
    uint32_t position,
) noexcept nogil:
    if store_t is Index:
        return Probe(context, slot, word, bucket_for(&level.main_table, context, word), position)
    else:
        return Probe(context, n - 1, word, 0, position)


cdef inline void prefetch_probe(
    store_t store, const Level* level, const Probe* probe
) noexcept nogil:
    if store_t is Index:
        prefetch(level.buckets.data + probe.bucket)
    else:
        prefetch_successors(store, probe.context)


cdef inline void prefetch_probes(
    store_t store, int n, const Probe* probes, size_t count
) noexcept nogil:
    # A loop of its own: the processor overlaps only as many page walks as it sees at once.
    cdef size_t j
    for j in range(count):
        prefetch_probe(store, level_of(store, n), probes + j)


cdef inline place_t find_in_index(const Level* level, const Probe* probe) except FAILED nogil:
    cdef place_t place = find_at_home(level, probe.bucket, probe.context, probe.slot, probe.word)
    if place == OVERFLOWED:
        return find_overflowed(level, probe.context, probe.slot, probe.word)
    return place


cdef inline Py_ssize_t find_all(
    store_t store, int n, const Probe* probes, size_t count, Hit* hits
) except -1 nogil:
    """Write a hit for each probe that finds its n-gram, and return their number."""
    cdef place_t places[WINDOW]
    cdef size_t j, kept = 0
    cdef const Probe* probe
    cdef Level level
    if store_t is Trie:
        find_ngrams(store, probes, count, places)
    else:
        level = store.levels[n]
        for j in range(count):
            probe = probes + j
            places[j] = find_at_home(&level, probe.bucket, probe.context, probe.slot, probe.word)
    for j in range(count):
        probe = probes + j
        if store_t is Index and places[j] == OVERFLOWED:
            places[j] = find_overflowed(level_of(store, n), probe.context, probe.slot, probe.word)
        hits[kept] = Hit(probe.context, places[j], probe.position)
        kept += places[j] != ABSENT
    for j in range(kept):
        prefetch_values(store, hits[j].place)
    return kept


cdef inline place_t find_ngram(store_t store, const word_t* words, int n) except FAILED nogil:
    """Look up one n-gram of two or more words, by way of all its contexts."""
    cdef Probe probes[MAX_ORDER]
    cdef uint64_t context = 0
    cdef place_t place = ABSENT
    cdef int i
    if store_t is Trie:
        return place_of(store, words, n)
    else:
        for i in range(1, n):
            context = extend_hash(context, words[i - 1])
            probes[i] = make_probe(store, store.levels + i + 1, i + 1, context, 0, words[i], 0)
            prefetch_probe(store, store.levels + i + 1, probes + i)
        for i in range(1, n):
            probes[i].slot = slot_at(store.levels + i, place) if i > 1 else words[0]
            place = find_in_index(store.levels + i + 1, probes + i)
            if place == ABSENT:
                break
        return place


cdef inline void prefetch_values(store_t store, place_t place) noexcept nogil:
    """The index keeps an n-gram's numbers in the bucket where it was found."""
    if store_t is Trie:
        prefetch_numbers(shard_at(store, place), <uint32_t>place)


cdef inline double field_at(const Level* level, const Field* field, place_t place) noexcept nogil:
    return read_field(field, level.buckets.data + (place >> ENTRY_BITS), place & ENTRY_MASK)


cdef inline double value_at(store_t store, const Level* level, int n, place_t place) noexcept nogil:
    if store_t is Index:
        return field_at(level, &level.value, place)
    else:
        return decoded(&store.value, shard_at(store, place), <uint32_t>place, n)


cdef inline double backoff_or_total_at(
    store_t store, const rule_t* rule, const Level* level, int n, place_t place, double value
) noexcept nogil:
    if rule_t is Counting:
        if not rule.separate_totals:
            return value
    if store_t is Index:
        return field_at(level, &level.backoff_or_total, place)
    else:
        return decoded(&store.backoff_or_total, shard_at(store, place), <uint32_t>place, n)
