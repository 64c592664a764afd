"""Printing arrays of n-grams and numbers as the lines of ARPA files and count files."""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.column cimport Column, bits_at, column_of
from _ngram_core.runtime.digits cimport NUMBER_BYTES, put_float, put_integer
from _ngram_core.runtime.words cimport word_t


cdef enum:
    TAB = 9
    NEWLINE = 10
    SPACE = 32
    # Most words are copied as this many bytes, which is one move.
    SHORT_WORD_BYTES = 16
    PREFETCH_ROWS = 8


cdef inline uint8_t* put_log(uint8_t* out, float value) noexcept nogil:
    # ARPA readers want finite numbers, and take -99 for the log of zero.
    return out + put_float(out, -99 if value < -1e8 else min(value, 1e8))


def print_lines(
    const word_t[:, ::1] ids,
    const uint8_t[::1] text,
    const uint32_t[::1] offsets,
    const float[::1] logprobs=None,
    const float[::1] backoffs=None,
    counts=None,
):
    """Return lines of an optional log-probability, the words, and a back-off or count if given."""
    cdef Py_ssize_t row, rows = ids.shape[0], n, order = ids.shape[1]
    cdef size_t start, length, text_size = len(text), size = rows * (2 * NUMBER_BYTES + order)
    cdef Column count_column = column_of(counts)
    cdef bint has_logprobs = logprobs is not None, has_backoffs = backoffs is not None
    with nogil:
        for row in range(rows):
            for n in range(order):
                size += offsets[ids[row, n] + 1] - offsets[ids[row, n]]
    cdef uint8_t[::1] lines = np.empty(size + SHORT_WORD_BYTES, np.uint8)
    cdef uint8_t* out = &lines[0]
    with nogil:
        for row in range(rows):
            prefetch(&text[offsets[ids[min(row + PREFETCH_ROWS, rows - 1), order - 1]]])
            if has_logprobs:
                out = put_log(out, logprobs[row])
                out[0] = TAB
                out += 1
            for n in range(order):
                start = offsets[ids[row, n]]
                length = offsets[ids[row, n] + 1] - start
                if length <= SHORT_WORD_BYTES and start + SHORT_WORD_BYTES <= text_size:
                    memcpy(out, &text[start], SHORT_WORD_BYTES)
                else:
                    memcpy(out, &text[start], length)
                out[length] = SPACE
                out += length + 1
            if has_backoffs or count_column.width:
                (out - 1)[0] = TAB
                if has_backoffs:
                    out = put_log(out, backoffs[row]) + 1
                else:
                    out += put_integer(out, bits_at(count_column, row)) + 1
            (out - 1)[0] = NEWLINE
    return np.asarray(lines)[:out - &lines[0]].data
