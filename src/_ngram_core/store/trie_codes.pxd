# How n-grams become marisa keys: a key is the codes of its words, end to end.
#
# A code is short for a frequent word, and codes sort as their ids do.

from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.words cimport MAX_ORDER, word_t


cdef enum:
    MAX_CODE_BYTES = 5
    MAX_KEY_BYTES = MAX_ORDER * MAX_CODE_BYTES
    # The first id, and the first leading byte, of the codes of each length.
    TWO_BYTE_ID = 127
    TWO_BYTE_LEAD = 128
    THREE_BYTE_ID = 127 + 96 * 256
    THREE_BYTE_LEAD = 224
    FIVE_BYTE_ID = 127 + 96 * 256 + 31 * 65536
    FIVE_BYTE_LEAD = 255
    # What `code_of` puts above a code's last byte. It is all that is left when they are used up.
    CODE_END = 1


cdef inline uint64_t code_of(word_t word) noexcept nogil:
    """A word's code, first byte lowest, and then CODE_END."""
    cdef uint64_t code = CODE_END
    cdef int i
    if word >= FIVE_BYTE_ID:
        for i in range(4):
            code = (code << 8) | <uint8_t>(word >> (8 * i))
        return (code << 8) | FIVE_BYTE_LEAD
    # The length cannot be predicted, so all three are worked out and masks choose.
    cdef word_t second = word - TWO_BYTE_ID, third = word - THREE_BYTE_ID
    cdef word_t one = (word + 1) | (CODE_END << 8)
    cdef word_t two = (TWO_BYTE_LEAD + (second >> 8)) | ((second & 0xFF) << 8) | (CODE_END << 16)
    cdef word_t three = (
        (THREE_BYTE_LEAD + (third >> 16)) | (third & 0xFF00) | ((third & 0xFF) << 16)
        | (CODE_END << 24)
    )
    return (
        one
        ^ ((one ^ two) & -<word_t>(word >= TWO_BYTE_ID))
        ^ ((two ^ three) & -<word_t>(word >= THREE_BYTE_ID))
    )


cdef inline int put_word(uint8_t* out, word_t word) noexcept nogil:
    """Write a word's code, and return its length."""
    cdef uint64_t code = code_of(word)
    cdef int length = 0
    while code != CODE_END:
        out[length] = <uint8_t>code
        code >>= 8
        length += 1
    return length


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
