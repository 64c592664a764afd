"""Reading a trie's records, which are packed bit by bit."""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport load64


def unpack(const uint8_t[::1] data, size_t first_bit, size_t stride, int width, size_t count):
    """Return `count` numbers of up to 32 bits, one from every `stride` bits."""
    if count and (first_bit + (count - 1) * stride) // 8 + 8 > <size_t>len(data):
        raise ValueError("eight bytes must follow the start of the last field")
    cdef uint32_t[::1] values = np.empty(count, np.uint32)
    cdef uint64_t mask = (1ULL << width) - 1
    cdef size_t i, bit
    with nogil:
        for i in range(count):
            bit = first_bit + i * stride
            values[i] = (load64(&data[bit // 8]) >> (bit % 8)) & mask
    return values.base
