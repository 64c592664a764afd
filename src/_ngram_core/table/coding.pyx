"""Numbering a column's different values."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport extend_hash
from _ngram_core.runtime.column cimport Column, bits_at, column_of


cdef enum:
    # Ctrl-C gets through after so many rows.
    SIGNAL_ROWS = 1 << 22
    MAX_CODES = 1 << 16
    CODE_TABLE_BITS = 18


def dictionary_encode(values, size_t most_codes):
    """Return a uint16 code for each value and the values by code, or None if they are too many."""
    cdef Column column = column_of(values)
    cdef size_t row, at, rows = len(values), used = 0
    cdef uint16_t[::1] codes = np.empty(rows, np.uint16)
    cdef uint64_t[::1] distinct = np.empty(MAX_CODES + 1, np.uint64)
    # A code plus one, by the hash of its value.
    cdef uint32_t[::1] table = np.zeros(1 << CODE_TABLE_BITS, np.uint32)
    cdef uint64_t bits
    most_codes = min(most_codes, <size_t>MAX_CODES)
    with nogil:
        for row in range(rows):
            if row % SIGNAL_ROWS == 0:
                with gil:
                    PyErr_CheckSignals()
            bits = bits_at(column, row)
            at = extend_hash(0, bits) >> (64 - CODE_TABLE_BITS)
            while table[at] and distinct[table[at] - 1] != bits:
                at = (at + 1) & ((1 << CODE_TABLE_BITS) - 1)
            if not table[at]:
                distinct[used] = bits
                used += 1
                if used > most_codes:
                    break
                table[at] = used
            codes[row] = table[at] - 1
    if used > most_codes:
        return None
    codebook = np.asarray(distinct[:used]).astype(f"u{column.width}").view(values.dtype)
    return np.asarray(codes), codebook
