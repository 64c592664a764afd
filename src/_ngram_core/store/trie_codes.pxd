# How n-grams become marisa keys.

from libc.stdint cimport uint8_t

from _ngram_core.runtime.words cimport word_t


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
        return TWO_BYTE_ID + (((code[0] - TWO_BYTE_LEAD) << 8) | code[1])
    if code[0] < FIVE_BYTE_LEAD:
        return THREE_BYTE_ID + (((code[0] - THREE_BYTE_LEAD) << 16) | (code[1] << 8) | code[2])
    return (<word_t>code[1] << 24) | (code[2] << 16) | (code[3] << 8) | code[4]
