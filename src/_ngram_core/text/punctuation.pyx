"""Setting punctuation apart from words."""

from unicodedata import category

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport uint8_t


cdef extern from "Python.h":
    enum: PyUnicode_4BYTE_KIND
    str PyUnicode_FromKindAndData(int kind, const void* data, Py_ssize_t size)
    str PyUnicode_FromObject(object text)


cdef enum Kind:
    NOT_YET_KNOWN
    SPACE
    LETTER
    DIGIT
    # Accents, vowel signs and joiners belong to their word.
    MARK
    UNDERSCORE
    PUNCTUATION


cdef enum:
    # Stored models split off the marks above this, and must go on doing so.
    MARKS_BELOW = 1 << 17


cdef uint8_t kinds[0x110000]


cdef inline int kind_of(Py_UCS4 character) except -1:
    return kinds[character] or look_up(character)


cdef int look_up(Py_UCS4 character) except -1:
    cdef bint is_mark = character < MARKS_BELOW and category(character) in ("Mn", "Mc", "Me", "Cf")
    kinds[character] = (
        SPACE if character.isspace()
        else DIGIT if character.isdecimal()
        else LETTER if character.isalnum()
        else UNDERSCORE if character == "_"
        else MARK if is_mark
        else PUNCTUATION
    )
    return kinds[character]


cdef Py_ssize_t token_length(str text, Py_ssize_t at) except -1:
    """How many characters to set apart at a punctuation mark: 0 if it joins a word or a number."""
    cdef Py_UCS4 character = text[at], before = text[at - 1] if at else " "
    cdef int left = kind_of(before)
    cdef int right = kind_of(text[at + 1]) if at + 1 < len(text) else SPACE
    cdef Py_ssize_t end
    if character == "<" and (left == SPACE or before == "\ufeff"):
        for marker in "<s>", "</s>", "<unk>":
            end = at + len(marker)
            if text.startswith(marker, at) and (end == len(text) or kind_of(text[end]) == SPACE):
                return len(marker)
    if character in "'\u2019-":
        return not (left in (LETTER, DIGIT, UNDERSCORE) and right in (LETTER, DIGIT, UNDERSCORE))
    return not (character in ".," and left == right == DIGIT)


def split_punctuation(text):
    """Put spaces around each punctuation mark, symbol and marker."""
    cdef str source = PyUnicode_FromObject(text)
    cdef Py_ssize_t i, length, at = 0, size = 0
    cdef Py_UCS4* out = <Py_UCS4*>PyMem_Malloc(3 * len(source) * sizeof(Py_UCS4))
    cdef Py_UCS4 character
    if out == NULL:
        raise MemoryError()
    try:
        while at < len(source):
            character = source[at]
            length = token_length(source, at) if kind_of(character) >= UNDERSCORE else 0
            if not length:
                out[size] = character
                size += 1
                at += 1
                continue
            out[size] = out[size + length + 1] = " "
            for i in range(length):
                out[size + 1 + i] = source[at + i]
            size += length + 2
            at += length
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, out, size)
    finally:
        PyMem_Free(out)
