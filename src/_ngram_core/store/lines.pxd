# Everything that the tuned path reads lies in 64-byte lines that carry their own checksum. A line
# is checked at each use, so opening costs nothing and readers share no mutable state.

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport weighted_sum
from _ngram_core.store.model_bytes cimport ModelBytes, report_damage


cdef enum:
    PAYLOAD = 60


cdef struct Line:
    uint8_t payload[60]
    # The two check fields make the line's residue zero.
    uint8_t check_low
    # In a hash table, a filter of the keys that spilled from this line to the next tier.
    uint8_t spills
    uint16_t check_high


# A hash table is a series of ever smaller tiers; each takes what the one before had no room for.
cdef struct Tier:
    uint64_t multiplier
    uint32_t first
    uint32_t size
    # The largest power of two within `size`.
    uint32_t bits


cdef struct Lines:
    const Line* data
    size_t count
    uint32_t salt
    int tier_count
    const Tier* tiers
    # The ModelBytes that they lie in.
    void* file


@cython.final
cdef class LineSection:
    cdef Lines lines
    cdef object view
    cdef bytes tiers
    cdef ModelBytes file


cdef int read_stream(const Lines* lines, size_t offset, size_t size, void* out) except -1 nogil
cdef Tier make_tier(int number, uint32_t first, uint32_t size) noexcept nogil


cdef inline uint32_t residue(const Line* line, uint32_t number, uint32_t salt) noexcept nogil:
    return (weighted_sum(line) + number + salt) & 0xFFFFFF


cdef inline const Line* checked_line(const Lines* lines, size_t number) except NULL nogil:
    cdef const Line* line = lines.data + number
    if residue(line, number, lines.salt):
        report_damage(lines.file)
    return line


cdef inline uint32_t scaled_hash(const Tier* tier, uint64_t hash) noexcept nogil:
    return (hash * tier.multiplier >> 32) * tier.size >> 32


cdef inline bint may_have_spilled(const Line* line, uint32_t tag) noexcept nogil:
    return line.spills >> (tag & 7) & 1


cdef inline int claim_lane(Line* line, uint32_t lanes, uint32_t tag) noexcept nogil:
    """Take a free lane, or note the spill and return -1. Until sealed, check_low counts lanes."""
    if line.check_low == lanes:
        line.spills |= 1 << (tag & 7)
        return -1
    line.check_low += 1
    return line.check_low - 1
