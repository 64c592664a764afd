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
    # A mark from MARKS_BELOW on, such as the selector of a kanji's variant.
    HIGH_MARK
    PUNCTUATION


cdef enum:
    # Without the Unicode rules, the marks above this are split off.
    MARKS_BELOW = 1 << 17
    CODE_POINTS = 0x110000


# Each character's Kind, filled in as it is met.
cdef uint8_t kinds[CODE_POINTS]


cdef inline int kind_of(Py_UCS4 character) except -1:
    return kinds[character] or look_up(character)


cdef int look_up(Py_UCS4 character) except -1:
    cdef bint is_mark = category(character) in ("Mn", "Mc", "Me", "Cf")
    kinds[character] = (
        SPACE if character.isspace()
        else DIGIT if character.isdecimal()
        else LETTER if character.isalnum()
        else UNDERSCORE if character == "_"
        else (MARK if character < MARKS_BELOW else HIGH_MARK) if is_mark
        else PUNCTUATION
    )
    return kinds[character]


cdef bint has_word_beside(str text, Py_ssize_t at, int direction, bint past_marks) except -1:
    at += direction
    while past_marks and 0 <= at < len(text) and kind_of(text[at]) in (MARK, HIGH_MARK):
        at += direction
    return 0 <= at < len(text) and kind_of(text[at]) in (LETTER, DIGIT, UNDERSCORE)


cdef Py_ssize_t token_length(str text, Py_ssize_t at, bint unicode_rules) except -1:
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
    if character in "'\u2019-" or (unicode_rules and character in "\u2010\u2011"):
        return not (
            has_word_beside(text, at, -1, unicode_rules)
            and has_word_beside(text, at, 1, unicode_rules)
        )
    if unicode_rules and kind_of(character) == HIGH_MARK:
        return 0
    return not (character in ".," and left == right == DIGIT)


def split_punctuation(text, bint unicode_rules):
    """Put spaces around each punctuation mark, symbol and marker.

    Under `unicode_rules` a letter with its combining marks counts as a letter, and U+2010 and
    U+2011 are hyphens too.
    """
    cdef str source = PyUnicode_FromObject(text)
    cdef Py_ssize_t i, length, at = 0, size = 0
    cdef Py_UCS4* out = <Py_UCS4*>PyMem_Malloc(3 * len(source) * sizeof(Py_UCS4))
    cdef Py_UCS4 character
    if out == NULL:
        raise MemoryError()
    try:
        while at < len(source):
            character = source[at]
            length = 0
            if kind_of(character) >= UNDERSCORE:
                length = token_length(source, at, unicode_rules)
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
