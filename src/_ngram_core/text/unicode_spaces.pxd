# Turning Unicode's non-ASCII spaces into ASCII ones, so that the splitter need know only those.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from _ngram_core.runtime.bits cimport lowest_bit


cdef extern from "_ngram_core/text/unicode_spaces.h" nogil:
    uint64_t possible_space_bits "ngram_possible_space_bits"(const uint8_t* text)


cdef inline bint is_ascii_space(uint32_t code) noexcept nogil:
    return code == ord(" ") or ord("\t") <= code <= ord("\r")


cdef inline bint is_unicode_space(uint32_t code) noexcept nogil:
    """Those of `str.split`, spelled out so that no model depends on Python's version."""
    return 0x2000 <= code <= 0x200A or code in (
        0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000
    )


cdef inline size_t unicode_space_bytes(const uint8_t* text) noexcept nogil:
    """The length of the space that starts at a character of two or three bytes, or else 0."""
    if text[0] == 0xC2:
        return 2 if is_unicode_space(text[1]) else 0
    cdef uint32_t code = ((text[0] & 0x0F) << 12) | ((text[1] & 0x3F) << 6) | (text[2] & 0x3F)
    return 3 if is_unicode_space(code) else 0


cdef inline bint blank_unicode_spaces(uint8_t* text, size_t length) noexcept nogil:
    """Overwrite each with ASCII spaces, and return whether there were any.

    One that stands alone between ASCII spaces stays, since subword texts use them as tokens.
    It reads up to 64 bytes past the end.
    """
    cdef size_t at, end, block = 0, blanked_to = 0
    cdef uint64_t candidates
    cdef bint follows_space
    while block < length:
        candidates = possible_space_bits(text + block)
        while candidates:
            at = block + lowest_bit(candidates)
            candidates &= candidates - 1
            if at >= length:
                break
            end = at + unicode_space_bytes(text + at)
            if end == at or end > length:
                continue
            follows_space = at == 0 or (at != blanked_to and is_ascii_space(text[at - 1]))
            if not (follows_space and (end == length or is_ascii_space(text[end]))):
                memset(text + at, ord(" "), end - at)
                blanked_to = end
        block += 64
    return blanked_to != 0
