"""Reading the index: see index.pxd."""

import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc

from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.entry cimport ABSENT, FAILED, HOT_WORDS, Entry, place_t
from _ngram_core.store.lines cimport (
    PAYLOAD,
    Line,
    LineSection,
    Tier,
    checked_line,
    may_have_spilled,
)
from _ngram_core.store.model_bytes cimport check_unchanged


cdef Field make_field(
    uint32_t lanes, uint32_t offset, uint32_t width, const double[::1] codebook
) except *:
    if width not in (0, 1, 2, 4, 8) or offset + <uint64_t>lanes * width > PAYLOAD:
        raise ValueError("a field of the index does not fit its line")
    if width > 2:
        return Field(offset, width, 0, 0, NULL)
    if codebook is None or not len(codebook):
        raise ValueError("a field of the index has no codebook")
    return Field(offset, width, (1 << 8 * width) - 1, len(codebook) - 1, &codebook[0])


cdef int read_unigrams(const Level* level, word_t count, Entry* entries) except -1 nogil:
    cdef Level local = level[0]
    cdef const Line* line = NULL
    cdef uint32_t word, lane
    for word in range(count):
        lane = word & local.lanes - 1
        if lane == 0:
            line = checked_line(&local.lines, unigram_line(&local, word))
        entries[word].value = read_field(&local.value, line, lane)
        entries[word].weight = read_field(&local.weight, line, lane)
    return 0


@cython.final
cdef class Index:
    """Each level is (rows, lines, lanes, value, weight); a field is (offset, width, codebook)."""

    def __cinit__(self, size_t vocabulary_size, list levels):
        cdef uint32_t slots = vocabulary_size
        cdef word_t hot_words = min(vocabulary_size, <size_t>HOT_WORDS)
        cdef LineSection section
        cdef Level* level
        self.owners = levels
        self.order = len(levels)
        self.levels = <Level*>calloc(self.order + 1, sizeof(Level))
        self.hot_unigrams = <Entry*>malloc(hot_words * sizeof(Entry))
        if self.levels == NULL or self.hot_unigrams == NULL:
            raise MemoryError()
        for n, (size, section, lanes, value, weight) in enumerate(levels, 1):
            level = self.levels + <int>n
            level.lines = section.lines
            level.lanes = lanes
            level.value = make_field(lanes, value[0], value[1], value[2])
            level.weight = make_field(lanes, weight[0], weight[1], weight[2])
            if n == 1:
                self.file = section.file
                if lanes & lanes - 1 or section.lines.count * lanes < vocabulary_size:
                    raise ValueError("the index lacks unigrams")
                read_unigrams(level, hot_words, self.hot_unigrams)
                continue
            if not 1 <= lanes <= PAYLOAD // 4 or not section.lines.tier_count:
                raise ValueError("a level of the index has no table")
            # An empty order's table is too small for its keys to be exact, so none may match.
            level.lane_mask = (1 << lanes) - 1 if size else 0
            level.home = section.lines.tiers[0]
            level.context_slots = slots
            slots = section.lines.count * lanes

    def __dealloc__(self):
        free(self.levels)
        free(self.hot_unigrams)

    def unigrams(self, word_t count):
        """Return the values and the weights."""
        cdef double[:, ::1] entries = np.empty((count, 2))
        read_unigrams(self.levels + 1, count, <Entry*>&entries[0, 0])
        check_unchanged(self.file)
        return np.asarray(entries).T


cdef int read_unigram(const Level* level, word_t word, Entry* entry) except -1 nogil:
    cdef const Line* line = checked_line(&level.lines, unigram_line(level, word))
    entry.value = read_field(&level.value, line, word & level.lanes - 1)
    entry.weight = read_field(&level.weight, line, word & level.lanes - 1)
    return 0


cdef place_t find_spilled(
    const Level* level, uint64_t context_hash, uint32_t context_slot, word_t word
) except FAILED nogil:
    cdef const Tier* tier
    cdef const Line* line
    cdef uint32_t number
    cdef place_t place
    cdef int tier_number
    for tier_number in range(1, level.lines.tier_count):
        tier = level.lines.tiers + tier_number
        number = tier.first + line_for(tier, context_hash, word)
        line = checked_line(&level.lines, number)
        place = find_in_line(
            level, line, number, key_for(tier, level.context_slots, context_slot, word)
        )
        if place != ABSENT or not may_have_spilled(line, context_slot + word):
            return place
    return ABSENT
