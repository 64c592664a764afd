"""What the encoder needs of a vocabulary: ids for a run of tokens."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash, load64
from _ngram_core.runtime.words cimport word_t

from _ngram_core.runtime.errors import InputError


cdef class WordLookup:
    """The base class of whatever gives tokens their ids."""

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef const uint8_t* utf8_of(str text, Py_ssize_t* length) except NULL:
    try:
        return <const uint8_t*>PyUnicode_AsUTF8AndSize(text, length)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{text[max(0, error.start - 20):error.end]!r} ends in a lone surrogate; "
            "decode the text with its real encoding"
        ) from None


cdef Key long_key(const uint8_t* text, size_t length) noexcept nogil:
    cdef uint64_t hash = 0
    cdef size_t i
    for i in range(0, length - 8, 8):
        hash = extend_hash(hash, load64(text + i))
    hash = extend_hash(hash, load64(text + length - 8))
    return Key(hash, (<uint64_t>LONG_TAG << TAG_SHIFT) | length)
