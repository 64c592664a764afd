# Looking n-grams up, in the index or the trie. Which is meant is settled at compile time.
#
# A look-up is split into making a probe, prefetching it and finding it, so that the cache misses
# of many can overlap.

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.ngram.rules cimport Counting, rule_t
from _ngram_core.store.entry cimport ABSENT, FAILED, HOT_WORDS, Entry, place_t
from _ngram_core.store.index cimport (
    ENTRY_BITS,
    ENTRY_MASK,
    OVERFLOWED,
    Field,
    Index,
    Level,
    bucket_for,
    find_at_home,
    find_overflowed,
    read_field,
    read_unigram,
    slot_at,
    unigram_bucket,
)
from _ngram_core.store.model_bytes cimport check_unchanged
from _ngram_core.store.trie cimport Trie


ctypedef fused store_t:
    Index
    Trie


cdef enum:
    # The most probes at once. It exceeds MAX_ORDER, by which a sentence's windows overlap.
    WINDOW = 256


# A look-up under way.
cdef struct Probe:
    uint64_t hash  # of the context's words
    uint32_t slot  # where the index keeps the context
    word_t word  # the n-gram's last word
    uint32_t bucket  # the one to read
    uint32_t position  # the caller's number for it: of a word in a sentence, or a step in a batch


# An n-gram that was found.
cdef struct Hit:
    uint64_t context_hash  # of all its words but the last
    place_t place  # where the store keeps it
    size_t position  # copied from its probe


cdef inline const Level* level_of(store_t store, int n) noexcept nogil:
    if store_t is Index:
        return store.levels + n
    else:
        return NULL


cdef inline int check_file(store_t store) except -1 nogil:
    """Call this after reading a store, and before anything that was read is passed on."""
    return check_unchanged(store.file)


cdef inline void prefetch_word(store_t store, word_t word) noexcept nogil:
    if store_t is Index:
        # A hot word needs no bucket, and the first is always near.
        word &= -<word_t>(word >= HOT_WORDS)
        prefetch(store.levels[1].buckets.data + unigram_bucket(store.levels + 1, word))


cdef inline int find_word(store_t store, const word_t* word, Entry* entry) except -1 nogil:
    if store_t is Index:
        if word[0] >= HOT_WORDS:
            return read_unigram(store.levels + 1, word[0], entry)
        entry[0] = store.hot_unigrams[word[0]]
    else:
        with gil:
            store.read_unigram(word[0], entry)
    return 0


cdef inline Probe make_probe(
    store_t store, const Level* level, uint64_t hash, uint32_t slot, word_t word, uint32_t position
) noexcept nogil:
    if store_t is Index:
        return Probe(hash, slot, word, bucket_for(&level.main_table, hash, word), position)
    else:
        return Probe(hash, slot, word, 0, position)


cdef inline void prefetch_probe(
    store_t store, const Level* level, const Probe* probe
) noexcept nogil:
    if store_t is Index:
        prefetch(level.buckets.data + probe.bucket)


cdef inline place_t begin_find(
    store_t store, const Level* level, int n, const Probe* probe, const word_t* last
) except FAILED nogil:
    """Look up the n words that end at `last`, as far as that takes no wait for another bucket."""
    if store_t is Index:
        return find_at_home(level, probe.bucket, probe.hash, probe.slot, probe.word)
    else:
        with gil:
            return store.find(last - n + 1, n)


cdef inline place_t find(
    store_t store, const Level* level, int n, const Probe* probe, const word_t* last
) except FAILED nogil:
    cdef place_t place = begin_find(store, level, n, probe, last)
    if place == OVERFLOWED:
        return find_overflowed(level, probe.hash, probe.slot, probe.word)
    return place


cdef inline double field_at(const Level* level, const Field* field, place_t place) noexcept nogil:
    return read_field(field, level.buckets.data + (place >> ENTRY_BITS), place & ENTRY_MASK)


cdef inline double value_at(store_t store, const Level* level, place_t place) noexcept nogil:
    if store_t is Index:
        return field_at(level, &level.value, place)
    else:
        with gil:
            return store.value_at(place)


cdef inline double backoff_or_total_at(
    store_t store, const rule_t* rule, const Level* level, place_t place, double value
) noexcept nogil:
    if rule_t is Counting:
        if not rule.separate_totals:
            return value
    if store_t is Index:
        return field_at(level, &level.backoff_or_total, place)
    else:
        with gil:
            return store.backoff_or_total_at(place)


cdef inline uint32_t slot_of(store_t store, const Level* level, place_t place) noexcept nogil:
    if store_t is Index:
        return slot_at(level, place)
    else:
        return 0


cdef inline void copy_level(store_t store, int n, Level* level) noexcept nogil:
    """A local copy, which the compiler knows that no store can change."""
    if store_t is Index:
        level[0] = store.levels[n]


cdef inline void prefetch_probes(
    store_t store, int n, const Probe* probes, size_t count
) noexcept nogil:
    # A loop of its own: the processor overlaps only as many page walks as it sees at once.
    cdef size_t j
    for j in range(count):
        prefetch_probe(store, level_of(store, n), probes + j)


cdef inline Py_ssize_t find_all(
    store_t store, int n, const word_t* words, const Probe* probes, size_t count, Hit* hits
) except -1 nogil:
    """Write a hit for each probe that finds its n-gram, and return their number."""
    cdef place_t places[WINDOW]
    cdef size_t j, kept = 0
    cdef Level level
    copy_level(store, n, &level)
    for j in range(count):
        places[j] = begin_find(
            store, &level, n, probes + j, words + probes[j].position if store_t is Trie else words
        )
    for j in range(count):
        if places[j] == OVERFLOWED:
            places[j] = find_overflowed(
                level_of(store, n), probes[j].hash, probes[j].slot, probes[j].word
            )
        hits[kept] = Hit(probes[j].hash, places[j], probes[j].position)
        kept += places[j] != ABSENT
    return kept
