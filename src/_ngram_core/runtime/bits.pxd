from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "_ngram_core/runtime/intrinsics.h" nogil:
    void prefetch "ngram_prefetch"(const void* address)
    # Both need at least one set bit.
    int lowest_bit "ngram_lowest_bit"(uint64_t bits)
    int highest_bit "ngram_highest_bit"(uint64_t bits)
    uint64_t space_bits "ngram_space_bits"(const uint8_t* text)
    uint32_t equal_bytes "ngram_equal_bytes"(const uint8_t* bytes, uint8_t wanted)
    uint32_t equal_keys "ngram_equal_keys"(const void* bucket, uint32_t key)
    uint32_t weighted_sum "ngram_weighted_sum"(const void* bucket)
    float largest "ngram_largest"(const float* values, size_t count)
    uint64_t at_least_bits "ngram_at_least_bits"(const float* values, size_t count, float least)
    # Set a slot that is NULL, and say whether it was. A thread that finds the value `published`
    # also sees all that was written before it.
    bint publish "ngram_publish"(void** slot, void* value)
    void* published "ngram_published"(void* const* slot)


cdef extern from *:
    # A byte that is repeated eight times. An enum cannot hold these.
    const uint64_t EACH_LOW_BIT "0x0101010101010101ULL"
    const uint64_t EACH_HIGH_BIT "0x8080808080808080ULL"


cdef inline uint64_t running_counts(uint64_t bits) noexcept nogil:
    """Byte i of the result counts the set bits in bytes 0 to i."""
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * EACH_LOW_BIT


cdef inline int count_bits(uint64_t bits) noexcept nogil:
    """The number of set bits. Not every x86-64 processor has an instruction for it."""
    return running_counts(bits) >> 56


cdef inline int first_byte_above(uint64_t counts, uint64_t rank) noexcept nogil:
    """Where the first byte that exceeds `rank` starts, in bits. All must be under 128."""
    return lowest_bit(((counts | EACH_HIGH_BIT) - (rank + 1) * EACH_LOW_BIT) & EACH_HIGH_BIT) - 7


cdef inline int select_bit(uint64_t bits, uint64_t counts, uint64_t rank) noexcept nogil:
    """The position of the set bit that has `rank` before it. `counts` are `running_counts`."""
    cdef int start = first_byte_above(counts, rank)
    rank -= ((counts << 8) >> start) & 0xFF
    # Give each bit of that byte a byte of its own, and search those in the same way.
    cdef uint64_t spread = (((bits >> start) & 0xFF) * EACH_LOW_BIT) & 0x8040201008040201ULL
    spread = ((spread + ~EACH_HIGH_BIT) & EACH_HIGH_BIT) >> 7
    return start + (first_byte_above(spread * EACH_LOW_BIT, rank) >> 3)


cdef inline uint16_t load16(const void* address) noexcept nogil:
    cdef uint16_t value
    memcpy(&value, address, 2)
    return value


cdef inline uint32_t load32(const void* address) noexcept nogil:
    cdef uint32_t value
    memcpy(&value, address, 4)
    return value


cdef inline uint64_t load64(const void* address) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, address, 8)
    return value


cdef inline float load_float(const void* address) noexcept nogil:
    cdef float value
    memcpy(&value, address, 4)
    return value


cdef inline double load_double(const void* address) noexcept nogil:
    cdef double value
    memcpy(&value, address, 8)
    return value


cdef inline uint64_t extend_hash(uint64_t hash, uint64_t value) noexcept nogil:
    """The hash of a sequence after one more value; the empty sequence hashes to 0."""
    hash = (hash + value + 1) * 0x9E3779B97F4A7C15ULL
    return hash ^ (hash >> 32)
