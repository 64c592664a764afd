"""Counting lines, many times quicker than `bytes.count`."""

from libc.stdint cimport uint8_t


cdef enum:
    # The largest multiple of 16 that a one-byte sum can reach.
    RUN_BYTES = 240


def count_lines(const uint8_t[::1] text):
    cdef size_t i, start = 0, total = 0, size = len(text)
    cdef const uint8_t* data = &text[0] if size else NULL
    cdef uint8_t run
    while start < size:
        # A one-byte sum lets the compiler add sixteen at a time.
        run = 0
        for i in range(start, min(start + RUN_BYTES, size)):
            run += data[i] == ord("\n")
        total += run
        start += RUN_BYTES
    return total
