# Everything that the tuned path reads lies in 64-byte lines that carry their own checksum. A line
# is checked at each use, so opening costs nothing and readers share no mutable state.

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.base.bits cimport weighted_sum


cdef enum:
    PAYLOAD = 60


cdef struct Line:
    uint8_t payload[60]
    # The checksum in the upper 24 bits. In a hash table the lower 8 filter the keys that
    # spilled from this line to the next tier.
    uint32_t seal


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
    void* file_name


@cython.final
cdef class LineSection:
    cdef Lines lines
    cdef object view
    cdef bytes tiers
    cdef str file_name


cdef int report_damage(const Lines* lines) except -1 with gil
cdef int read_stream(const Lines* lines, size_t offset, size_t size, void* out) except -1 nogil
cdef Tier make_tier(int number, uint32_t first, uint32_t size) noexcept nogil


cdef inline uint32_t seal_of(
    const Line* line, uint32_t number, uint32_t salt, uint32_t spills
) noexcept nogil:
    return (weighted_sum(line) + 14569 * spills + 0x9E3779B1U * number + salt) << 8 | spills


cdef inline const Line* checked_line(const Lines* lines, size_t number) except NULL nogil:
    cdef const Line* line = lines.data + number
    if line.seal != seal_of(line, number, lines.salt, line.seal & 0xFF):
        report_damage(lines)
    return line


cdef inline uint32_t scaled_hash(const Tier* tier, uint64_t hash) noexcept nogil:
    return (hash * tier.multiplier >> 32) * tier.size >> 32


cdef inline uint32_t spill_bit(uint64_t hash) noexcept nogil:
    return 1 << (hash >> 61)


cdef inline int claim_lane(Line* line, uint32_t lanes, uint64_t hash) noexcept nogil:
    """While building, take a free lane; or note the spill and return -1."""
    cdef uint32_t used = line.seal >> 8
    if used == lanes:
        line.seal |= spill_bit(hash)
        return -1
    line.seal += 1 << 8
    return used
