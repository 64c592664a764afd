cimport cython
from libc.stdint cimport uint8_t

from _ngram_core.text.word_lookup cimport (
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_IS_ASCII,
)


@cython.final
cdef class PhraseCheck:
    cdef object make_encoder, vocabulary
    cdef bint characters
    # Whether some word of the vocabulary is a phrase. None until that is needed.
    cdef object has_phrases

    cdef int refuse(self, word) except -1
    cdef bint is_phrase(self, word) except -1


cdef inline bint is_plainly_one_word(PhraseCheck check, word) noexcept:
    """A quick answer for most unknown words, so that they cost a step next to nothing."""
    if check.characters or type(word) is not str or not PyUnicode_IS_ASCII(word):
        return False
    cdef const uint8_t* text = <const uint8_t*>PyUnicode_DATA(word)
    cdef Py_ssize_t i
    for i in range(PyUnicode_GET_LENGTH(word)):
        if text[i] <= ord(" "):
            return False
    return True
