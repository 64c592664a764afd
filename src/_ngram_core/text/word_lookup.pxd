from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash, load32, load64
from _ngram_core.runtime.words cimport word_t


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)
    void* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)


cdef enum:
    # The longest token that its key spells out.
    INLINE_BYTES = 15
    # The most tokens that an encoder looks up at once.
    MOST_TOKENS = 96
    # A key's top byte is one more than a short token's length, or LONG_TAG.
    TAG_SHIFT = 56
    LONG_TAG = 0xFF


# A short token's key is its bytes and its length, so equal keys mean equal tokens. A long
# token's key is its hash and its length, and a match must be confirmed against the spelling.
cdef struct Key:
    uint64_t low  # the first 8 bytes, or the hash
    uint64_t high  # the next 7 bytes, or the length, under the tag; never 0


# A token on its way to a look-up.
cdef struct Token:
    Key key
    const uint8_t* text  # its UTF-8, which is borrowed
    size_t length  # in bytes


cdef class WordLookup:
    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil


cdef const uint8_t* utf8_of(str text, Py_ssize_t* length) except NULL
cdef Key long_key(const uint8_t* text, size_t length) noexcept nogil


cdef inline uint64_t short_tag(size_t length) noexcept nogil:
    return <uint64_t>(length + 1) << TAG_SHIFT


cdef inline void set_token(Token* token, const uint8_t* text, size_t length) noexcept nogil:
    """Needs 16 readable bytes at `text`, however short the token."""
    token.text = text
    token.length = length
    if length > INLINE_BYTES:
        token.key = long_key(text, length)
        return
    cdef uint64_t partial = (1ULL << (8 * (length & 7))) - 1
    cdef uint64_t low_is_full = -<uint64_t>(length >> 3)
    token.key.low = load64(text) & (partial | low_is_full)
    token.key.high = (load64(text + 8) & partial & low_is_full) | short_tag(length)


cdef inline void set_unpadded_token(
    Token* token, const uint8_t* text, size_t length
) noexcept nogil:
    """Reads that overlap are quicker than a copy, which a wider read would have to wait for."""
    cdef uint64_t low = 0, high = 0
    cdef size_t middle, last
    token.text = text
    token.length = length
    if length > INLINE_BYTES:
        token.key = long_key(text, length)
        return
    if length >= 8:
        low, high = load64(text), (load64(text + length - 8) >> 8) >> (8 * (INLINE_BYTES - length))
    elif length >= 4:
        low = load32(text) | (<uint64_t>load32(text + length - 4) << (8 * (length - 4)))
    elif length:
        middle, last = length // 2, length - 1
        low = text[0] | (text[middle] << (8 * middle)) | (text[last] << (8 * last))
    token.key.low = low
    token.key.high = high | short_tag(length)


cdef inline int set_string_token(Token* token, str word) except -1:
    cdef Py_ssize_t length
    cdef const uint8_t* text
    if PyUnicode_IS_ASCII(word):
        text, length = <const uint8_t*>PyUnicode_DATA(word), PyUnicode_GET_LENGTH(word)
    else:
        text = utf8_of(word, &length)
    set_unpadded_token(token, text, length)
    return 0


cdef inline uint64_t initials_of(const uint8_t* text, size_t length) noexcept nogil:
    """The first 8 bytes, as a number that sorts as they do."""
    cdef uint64_t initials = 0
    cdef size_t i
    for i in range(min(length, <size_t>8)):
        initials |= <uint64_t>text[i] << (56 - 8 * i)
    return initials


cdef inline uint64_t key_hash(Key key) noexcept nogil:
    return extend_hash(extend_hash(0, key.low), key.high)


cdef inline bint same_key(Key a, Key b) noexcept nogil:
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0
