"""Filing rows under up to 256 windows, and bringing them back into their first order."""

import numpy as np

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport prefetch

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef enum:
    WINDOWS = 256
    PREFETCH_BYTES = 128


def find_windows(const uint32_t[:] keys, const uint32_t[::1] cuts, uint8_t[::1] windows):
    """A key's window is the number of cuts that it has reached. There are 1 to 255, ascending."""
    cdef size_t i, half, span, at, count = len(cuts)
    with nogil:
        for i in range(<size_t>len(keys)):
            at, span = 0, count
            while span > 1:
                half = span // 2
                at += half & (-<size_t>(cuts[at + half] <= keys[i]))
                span -= half
            windows[i] = at + (cuts[at] <= keys[i])


def window_sizes(const uint8_t[::1] windows):
    cdef uint64_t[:, ::1] sizes = np.zeros((2, WINDOWS), np.uint64)
    cdef Py_ssize_t i
    with nogil:
        for i in range(len(windows)):
            sizes[i & 1, windows[i]] += 1
    return np.add(sizes[0], sizes[1])


def send(
    const uint8_t[::1] windows, const uint64_t[::1] starts, const bits_t[:] values, bits_t[::1] sent
):
    cdef uint64_t cursors[WINDOWS]
    cdef Py_ssize_t i
    memcpy(cursors, &starts[0], sizeof(cursors))
    with nogil:
        for i in range(len(windows)):
            # The processor follows only a few streams by itself.
            prefetch(<const char*>&sent[cursors[windows[i]]] + PREFETCH_BYTES)
            sent[cursors[windows[i]]] = values[i]
            cursors[windows[i]] += 1


def bring_back(
    const uint8_t[::1] windows, const uint64_t[::1] starts, const bits_t[::1] sent,
    bits_t[::1] values,
):
    cdef uint64_t cursors[WINDOWS]
    cdef Py_ssize_t i
    memcpy(cursors, &starts[0], sizeof(cursors))
    with nogil:
        for i in range(len(windows)):
            prefetch(<const char*>&sent[cursors[windows[i]]] + PREFETCH_BYTES)
            values[i] = sent[cursors[windows[i]]]
            cursors[windows[i]] += 1
