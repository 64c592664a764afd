# Looking up many n-grams of one order at once, so that their cache misses overlap.

from libc.stdint cimport uint64_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.query.ngram.stores cimport Probe, begin_find, copy_level, fetch, level_of, store_t
from _ngram_core.store.entry cimport ABSENT, place_t
from _ngram_core.store.index cimport OVERFLOWED, Level, find_overflowed
from _ngram_core.store.trie cimport Trie


cdef enum:
    # The most probes at once. It exceeds MAX_ORDER, by which a sentence's windows overlap.
    WINDOW = 256


cdef struct Hit:
    uint64_t context_hash
    place_t place
    size_t position


cdef inline void fetch_all(store_t store, int n, const Probe* probes, size_t count) noexcept nogil:
    # A loop of its own: the processor overlaps only as many page walks as it sees at once.
    cdef size_t j
    for j in range(count):
        fetch(store, level_of(store, n), probes + j)


cdef inline Py_ssize_t find_all(
    store_t store, int n, const word_t* words, const Probe* probes, size_t count, Hit* hits
) except -1 nogil:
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
