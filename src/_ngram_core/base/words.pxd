from libc.stdint cimport uint32_t

ctypedef uint32_t word_t

cdef enum:
    UNK = 0
    BOS = 1
    EOS = 2
    # Bounds a few stack arrays. It costs nothing at lower orders.
    MAX_ORDER = 128
