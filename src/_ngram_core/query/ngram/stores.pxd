# The index and the trie behind one set of names. Which is meant is settled at compile time.

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.ngram.rules cimport Counting, rule_t
from _ngram_core.store.entry cimport FAILED, HOT_WORDS, Entry, place_t
from _ngram_core.store.index cimport (
    OVERFLOWED,
    Index,
    Level,
    find_at_home,
    find_overflowed,
    bucket_for,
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


# A look-up under way: what the index needs to know of the context, and the line to read.
cdef struct Probe:
    uint64_t hash
    uint32_t slot
    word_t word
    uint32_t line
    uint32_t position


cdef inline const Level* level_of(store_t store, int n) noexcept nogil:
    if store_t is Index:
        return store.levels + n
    else:
        return NULL


cdef inline int check_file(store_t store) except -1 nogil:
    """Call this after reading a store, and before anything that was read is passed on."""
    return check_unchanged(store.file)


cdef inline void expect_word(store_t store, word_t word) noexcept nogil:
    if store_t is Index:
        # A hot word needs no line, and the first is always near.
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


cdef inline Probe aim(
    store_t store, const Level* level, uint64_t hash, uint32_t slot, word_t word, uint32_t position
) noexcept nogil:
    if store_t is Index:
        return Probe(hash, slot, word, bucket_for(&level.main_table, hash, word), position)
    else:
        return Probe(hash, slot, word, 0, position)


cdef inline void fetch(store_t store, const Level* level, const Probe* probe) noexcept nogil:
    if store_t is Index:
        prefetch(level.buckets.data + probe.line)


cdef inline place_t begin_find(
    store_t store, const Level* level, int n, const Probe* probe, const word_t* last
) except FAILED nogil:
    """Look up the n words that end at `last`, as far as that takes no wait for another line."""
    if store_t is Index:
        return find_at_home(level, probe.line, probe.hash, probe.slot, probe.word)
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


cdef inline double value_at(store_t store, const Level* level, place_t place) noexcept nogil:
    if store_t is Index:
        return read_field(&level.value, level.buckets.data + (place >> 4), place & 15)
    else:
        with gil:
            return store.value_at(place)


cdef inline double weight_at(
    store_t store, const rule_t* rule, const Level* level, place_t place, double value
) noexcept nogil:
    if rule_t is Counting:
        if not rule.separate_totals:
            return value
    if store_t is Index:
        return read_field(&level.weight, level.buckets.data + (place >> 4), place & 15)
    else:
        with gil:
            return store.weight_at(place)


cdef inline uint32_t slot_of(store_t store, const Level* level, place_t place) noexcept nogil:
    if store_t is Index:
        return slot_at(level, place)
    else:
        return 0


cdef inline void copy_level(store_t store, int n, Level* level) noexcept nogil:
    """A local copy, which the compiler knows that no store can change."""
    if store_t is Index:
        level[0] = store.levels[n]
