from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "_ngram_core/runtime/intrinsics.h" nogil:
    void prefetch "ngram_prefetch"(const void* address)
    # Both need at least one set bit.
    int lowest_bit "ngram_lowest_bit"(uint64_t bits)
    int highest_bit "ngram_highest_bit"(uint64_t bits)
    uint64_t space_bits "ngram_space_bits"(const uint8_t* text)
    uint32_t equal_keys "ngram_equal_keys"(const void* bucket, uint32_t key)
    uint32_t weighted_sum "ngram_weighted_sum"(const void* bucket)
    float largest "ngram_largest"(const float* values, size_t count)
    uint64_t at_least_bits "ngram_at_least_bits"(const float* values, size_t count, float least)


cdef inline int count_bits(uint64_t bits) noexcept nogil:
    """The number of set bits. Not every x86-64 processor has an instruction for it."""
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL
    return (bits * 0x0101010101010101ULL) >> 56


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
