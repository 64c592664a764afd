# Word ids, the markers' ids and the limit on order. words.py has them for Python.

from libc.stdint cimport uint32_t

ctypedef uint32_t word_t

cdef enum:
    UNK = 0
    BOS = 1
    EOS = 2
    # Bounds a few stack arrays. It costs nothing at lower orders.
    MAX_ORDER = 128


cdef extern from "<stdint.h>":
    # Stands for a word or a row that does not exist.
    const uint32_t MISSING "UINT32_MAX"
