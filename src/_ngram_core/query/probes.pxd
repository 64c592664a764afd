# Looking up many n-grams of one order at once, so that their cache misses overlap.
#
# A mask picks among 64 items of an array. Whether a look-up hits cannot be predicted, and a loop
# over a mask's bits does not branch on it.

from libc.stdint cimport uint64_t

from _ngram_core.base.bits cimport lowest_bit
from _ngram_core.base.words cimport word_t
from _ngram_core.query.stores cimport Probe, begin_find, copy_level, fetch, level_of, store_t
from _ngram_core.store.entry cimport ABSENT, place_t
from _ngram_core.store.index cimport SPILLED, Level, find_spilled
from _ngram_core.store.trie cimport Trie

ctypedef uint64_t mask_t


cdef inline size_t take_first(mask_t* mask) noexcept nogil:
    cdef size_t first = lowest_bit(mask[0])
    mask[0] &= mask[0] - 1
    return first


cdef inline void fetch_all(store_t store, int n, const Probe* probes, mask_t mask) noexcept nogil:
    # A loop of its own: the processor overlaps only as many page walks as it sees at once.
    while mask:
        fetch(store, level_of(store, n), probes + take_first(&mask))


cdef inline int find_all(
    store_t store, int n, const word_t* words, const Probe* probes, place_t* places, mask_t* mask
) except -1 nogil:
    """Leave only the hits in `mask`. A trie reads the n words from each one's own in `words`."""
    cdef mask_t left = mask[0], hits = 0, spilled = 0, bit
    cdef place_t place
    cdef size_t i
    cdef Level level
    copy_level(store, n, &level)
    while left:
        bit = left & -left
        i = take_first(&left)
        place = places[i] = begin_find(
            store, &level, n, probes + i, words + i + n - 1 if store_t is Trie else words
        )
        if place == SPILLED:
            spilled |= bit
        hits |= bit & ~(place >> 63)
    while spilled:
        i = take_first(&spilled)
        places[i] = find_spilled(level_of(store, n), probes[i].hash, probes[i].slot, probes[i].word)
        hits |= <mask_t>(places[i] != ABSENT) << i
    mask[0] = hits
    return 0
