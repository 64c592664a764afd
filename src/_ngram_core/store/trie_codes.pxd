# How n-grams become marisa keys, and how numbers are stored by key id.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.base.bits cimport load32, load64, lowest_bit
from _ngram_core.base.words cimport word_t


cdef enum:
    MAX_CODE_BYTES = 5
    # No word's code starts with this byte. After a context's key it starts a directory: the
    # context's successors, as the gaps between their ids in 7-bit groups.
    DIRECTORY = 0
    # The first id, and the first leading byte, of the codes of each length.
    TWO_BYTE_ID = 127
    TWO_BYTE_LEAD = 128
    THREE_BYTE_ID = 127 + 96 * 256
    THREE_BYTE_LEAD = 224
    FIVE_BYTE_ID = 127 + 96 * 256 + 31 * 65536
    FIVE_BYTE_LEAD = 255
    # A gamma column notes where every so many numbers start.
    GAMMA_BLOCK = 64


cdef inline int put_word(uint8_t* out, word_t word) noexcept nogil:
    """Write a code that is short for frequent words and sorts as the ids do; return its length."""
    if word < TWO_BYTE_ID:
        out[0] = word + 1
        return 1
    if word < THREE_BYTE_ID:
        word -= TWO_BYTE_ID
        out[0], out[1] = TWO_BYTE_LEAD + (word >> 8), word
        return 2
    if word < FIVE_BYTE_ID:
        word -= THREE_BYTE_ID
        out[0], out[1], out[2] = THREE_BYTE_LEAD + (word >> 16), word >> 8, word
        return 3
    out[0], out[1], out[2], out[3], out[4] = FIVE_BYTE_LEAD, word >> 24, word >> 16, word >> 8, word
    return 5


cdef inline int code_length(uint8_t lead) noexcept nogil:
    return 1 + (lead >= TWO_BYTE_LEAD) + (lead >= THREE_BYTE_LEAD) + 2 * (lead == FIVE_BYTE_LEAD)


cdef inline word_t get_word(const uint8_t* code) noexcept nogil:
    if code[0] < TWO_BYTE_LEAD:
        return code[0] - 1
    if code[0] < THREE_BYTE_LEAD:
        return TWO_BYTE_ID + ((code[0] - TWO_BYTE_LEAD) << 8 | code[1])
    if code[0] < FIVE_BYTE_LEAD:
        return THREE_BYTE_ID + ((code[0] - THREE_BYTE_LEAD) << 16 | code[1] << 8 | code[2])
    return <word_t>code[1] << 24 | code[2] << 16 | code[3] << 8 | code[4]


cdef inline uint64_t swap_zero_and_one(uint64_t count) noexcept nogil:
    """Most counts are 1, so 1 gets the one-bit code."""
    return count ^ (count < 2)


cdef inline uint64_t gamma_at(const uint8_t* column, size_t size, size_t key_id) noexcept nogil:
    """A number n is stored as k zeros, a one, and the low k bits of n + 1; lowest bit first."""
    cdef size_t bit = load32(column + 4 * (key_id // GAMMA_BLOCK)), last = size - 8
    cdef size_t left = key_id % GAMMA_BLOCK + 1
    cdef uint64_t window
    cdef int used, zeros = 0
    while left:
        window = load64(column + min(bit >> 3, last)) >> (bit & 7)
        used = 0
        # Whole codes are skipped in the register while its next one bit is a real one.
        while left and used < 56 and (used == 0 or window >> used):
            zeros = lowest_bit(window >> used | 1ULL << 56)
            used += 2 * zeros + 1
            left -= 1
        bit += used
    bit -= zeros
    cdef uint64_t top = 1ULL << zeros
    return (top | load64(column + min(bit >> 3, last)) >> (bit & 7) & top - 1) - 1
