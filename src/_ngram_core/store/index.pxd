# The index: for each order a hash table of lines.
#
# An n-gram's line depends on its word ids alone, so it can be prefetched. Its key is its context's
# slot and the upper bits of its last word. Given the context, no two words with the same upper
# bits share a line, so a matching key in the right line proves the whole n-gram.

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.base.bits cimport (
    equal_lanes,
    extend_hash,
    load16,
    load_double,
    load_float,
    lowest_bit,
)
from _ngram_core.base.words cimport word_t
from _ngram_core.store.entry cimport Entry
from _ngram_core.store.lines cimport Line, Lines, Tier, checked_line, scaled_hash, spill_bit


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
    uint32_t context_slots
    Field value
    Field weight


@cython.final
cdef class Index:
    # levels[n] holds the n-grams. Unigrams are not hashed: they lie in order of id.
    cdef Level* levels
    cdef int order
    cdef list owners


cdef int find_spilled(
    const Level* level, uint64_t context_hash, uint32_t context_slot, word_t word, Entry* entry
) except -1 nogil


cdef inline uint32_t line_for(const Tier* tier, uint64_t context_hash, word_t word) noexcept nogil:
    # For any given upper bits of the word, this permutes the lower ones.
    cdef uint32_t spread = (word ^ word >> 7 ^ word >> 15) * 0x9E3779B1U & (1U << tier.bits) - 1
    cdef uint32_t line = scaled_hash(tier, context_hash) + spread
    return line - tier.size if line >= tier.size else line


cdef inline uint32_t key_for(
    const Tier* tier, uint32_t context_slots, uint32_t context_slot, word_t word
) noexcept nogil:
    # 0 is an empty lane.
    return (word >> tier.bits) * context_slots + context_slot + 1


cdef inline double read_field(const Field* field, const Line* line, uint32_t lane) noexcept nogil:
    cdef const uint8_t* address = <const uint8_t*>line + field.offset + lane * field.width
    if field.width == 4:
        return load_float(address)
    if field.width == 8:
        return load_double(address)
    return field.codebook[min(load16(address) & field.code_mask, field.last_code)]


cdef inline void read_entry(
    const Level* level, const Line* line, uint32_t number, uint32_t lane, Entry* entry
) noexcept nogil:
    entry.value = read_field(&level.value, line, lane)
    entry.weight = read_field(&level.weight, line, lane)
    entry.slot = number * level.lanes + lane


cdef inline int find_unigram(const Level* level, word_t word, Entry* entry) except -1 nogil:
    cdef uint32_t number = word >> lowest_bit(level.lanes)
    read_entry(level, checked_line(&level.lines, number), number, word & level.lanes - 1, entry)
    return True


cdef inline int find_in_line(
    const Level* level, const Line* line, uint32_t number, uint32_t key, Entry* entry
) noexcept nogil:
    """Fills `entry` even on a miss, so that callers need not branch on the result."""
    cdef uint32_t matches = equal_lanes(line, key) & (1U << level.lanes) - 1
    read_entry(level, line, number, lowest_bit(matches | 1U << level.lanes - 1), entry)
    return matches != 0


cdef inline int find_ngram(
    const Level* level,
    uint32_t home_line,
    uint64_t context_hash,
    uint32_t context_slot,
    word_t word,
    Entry* entry,
) except -1 nogil:
    cdef const Line* line = checked_line(&level.lines, home_line)
    cdef int found = find_in_line(
        level, line, home_line, key_for(&level.home, level.context_slots, context_slot, word), entry
    )
    if line.seal & spill_bit(extend_hash(context_hash, word)) & found - 1:
        return find_spilled(level, context_hash, context_slot, word, entry)
    return found
