# The index: for each order a hash table of lines.
#
# An n-gram's line depends on its word ids alone, so it can be prefetched. Its key is its context's
# slot and the upper bits of its last word. Given the context, no two words with the same upper
# bits share a line, so a matching key in the right line proves the whole n-gram.

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport (
    equal_lanes,
    load16,
    load_double,
    load_float,
    lowest_bit,
    prefetch,
)
from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.entry cimport ABSENT, FAILED, Entry, place_t
from _ngram_core.store.lines cimport Line, Lines, Tier, checked_line, may_have_spilled, scaled_hash
from _ngram_core.store.model_bytes cimport ModelBytes


cdef enum:
    # Not a place: the n-gram may be in a later tier, where `find_spilled` looks.
    SPILLED = -3


# One number for each lane of a line: a float32, a float64, or a code of 0 to 2 bytes.
cdef struct Field:
    uint32_t offset
    uint32_t width
    uint32_t code_mask
    uint32_t last_code
    const double* codebook


cdef struct Level:
    Lines lines
    # A copy of the first tier, which nearly all look-ups end in.
    Tier home
    uint32_t lanes
    uint32_t lane_mask
    uint32_t context_slots
    Field value
    Field weight


@cython.final
cdef class Index:
    # levels[n] holds the n-grams. Unigrams are not hashed: they lie in order of id.
    cdef Level* levels
    cdef Entry* hot_unigrams
    cdef int order
    cdef list owners
    cdef ModelBytes file


cdef int read_unigram(const Level* level, word_t word, Entry* entry) except -1 nogil
cdef place_t find_spilled(
    const Level* level, uint64_t context_hash, uint32_t context_slot, word_t word
) except FAILED nogil


cdef inline uint32_t unigram_line(const Level* level, word_t word) noexcept nogil:
    return word >> lowest_bit(level.lanes)


cdef inline uint32_t line_for(const Tier* tier, uint64_t context_hash, word_t word) noexcept nogil:
    # For any given upper bits of the word, this permutes the lower ones.
    cdef uint32_t spread = (word ^ word >> 11) * 0x9E3779B1U & (1U << tier.bits) - 1
    cdef uint32_t line = scaled_hash(tier, context_hash) + spread
    return line - tier.size if line >= tier.size else line


cdef inline word_t word_for(
    const Tier* tier, uint64_t context_hash, uint32_t line, uint32_t upper_bits
) noexcept nogil:
    """Undo `line_for`."""
    cdef uint32_t base = scaled_hash(tier, context_hash), mask = (1U << tier.bits) - 1
    cdef uint32_t mixed = (line - base + (tier.size if line < base else 0)) * 0xE8B2F51U
    cdef word_t _, word = upper_bits << tier.bits
    for _ in range(3):
        word = word & ~mask | (mixed ^ word >> 11) & mask
    return word


cdef inline uint32_t key_for(
    const Tier* tier, uint32_t context_slots, uint32_t context_slot, word_t word
) noexcept nogil:
    # 0 is an empty lane.
    return (word >> tier.bits) * context_slots + context_slot + 1


cdef inline place_t find_in_line(
    const Level* level, const Line* line, uint32_t number, uint32_t key
) noexcept nogil:
    """A place is 16 times the line, plus the lane."""
    cdef uint32_t matches = equal_lanes(line, key) & level.lane_mask
    return 16 * <place_t>number + lowest_bit(matches | 1 << 16) | -<place_t>(matches == 0)


cdef inline place_t find_at_home(
    const Level* level, uint32_t home, uint64_t context_hash, uint32_t context_slot, word_t word
) except FAILED nogil:
    cdef const Line* line = checked_line(&level.lines, home)
    cdef const Tier* spill_tier
    cdef place_t place = find_in_line(
        level, line, home, key_for(&level.home, level.context_slots, context_slot, word)
    )
    if may_have_spilled(line, context_slot + word) & <uint64_t>place >> 63:
        spill_tier = level.lines.tiers + (level.lines.tier_count > 1)
        prefetch(level.lines.data + spill_tier.first + line_for(spill_tier, context_hash, word))
        return SPILLED
    return place


cdef inline uint32_t slot_at(const Level* level, place_t place) noexcept nogil:
    return (place >> 4) * level.lanes + (place & 15)


cdef inline double read_field(const Field* field, const Line* line, uint32_t lane) noexcept nogil:
    cdef const uint8_t* start = <const uint8_t*>line + field.offset
    if field.width == 4:
        return load_float(start + 4 * lane)
    if field.width == 8:
        return load_double(start + 8 * lane)
    return field.codebook[
        min(load16(start + lane * field.width) & field.code_mask, field.last_code)
    ]
