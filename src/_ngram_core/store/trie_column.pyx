"""The numbers that a shard keeps by key id: writing and reading them."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport highest_bit, load32, load64, load_float, lowest_bit, prefetch


cdef enum:
    # A gamma column notes where every so many numbers start.
    GAMMA_BLOCK = 64
    # `bits_from` gives more than this many good bits.
    WINDOW_BITS = 56


cdef inline void put_bits(uint8_t* stream, size_t bit, uint64_t bits) noexcept nogil:
    bits = load64(stream + (bit >> 3)) | (bits << (bit & 7))
    memcpy(stream + (bit >> 3), &bits, 8)


cdef inline uint64_t bits_from(const uint8_t* stream, size_t size, size_t bit) noexcept nogil:
    """At least 57 bits. Every column ends in 8 spare bytes."""
    return load64(stream + min(bit >> 3, size - 8)) >> (bit & 7)


cdef inline uint64_t swap_zero_and_one(uint64_t count) noexcept nogil:
    """Most counts are 1, so 1 gets the one-bit code."""
    return count ^ (count < 2)


def packed_column(const uint64_t[::1] numbers, int bits):
    cdef uint8_t[::1] stream = np.zeros((len(numbers) * bits + 7) // 8 + 8, np.uint8)
    cdef Py_ssize_t i
    with nogil:
        for i in range(len(numbers)):
            put_bits(&stream[0], i * bits, numbers[i])
    return bytes(stream)


def gamma_column(const uint64_t[::1] numbers, bint are_counts):
    """Where each block starts, then each n as k zeros, a one, and the low k bits of n + 1."""
    cdef size_t i, size = len(numbers)
    cdef size_t bit = 32 * ((size + GAMMA_BLOCK - 1) // GAMMA_BLOCK)
    cdef uint8_t[::1] stream = np.zeros(bit // 8 + 14 * size + 16, np.uint8)
    cdef uint64_t number
    cdef int zeros
    with nogil:
        for i in range(size):
            if i % GAMMA_BLOCK == 0:
                (<uint32_t*>&stream[0])[i // GAMMA_BLOCK] = bit
            number = (swap_zero_and_one(numbers[i]) if are_counts else numbers[i]) + 1
            zeros = highest_bit(number)
            put_bits(&stream[0], bit + zeros, ((number ^ (1ULL << zeros)) << 1) | 1)
            bit += 2 * zeros + 1
    return bytes(stream[:(bit + 7) // 8 + 8])


cdef uint64_t gamma_at(const uint8_t* column, size_t size, size_t key_id) noexcept nogil:
    cdef size_t bit = load32(column + 4 * (key_id // GAMMA_BLOCK))
    cdef size_t left = key_id % GAMMA_BLOCK + 1
    cdef uint64_t window
    cdef int used, zeros = 0
    while left:
        window = bits_from(column, size, bit)
        used = 0
        # Whole codes are skipped in the register while its next one bit is a real one.
        while left and used < WINDOW_BITS and (used == 0 or window >> used):
            zeros = lowest_bit((window >> used) | (1ULL << WINDOW_BITS))
            used += 2 * zeros + 1
            left -= 1
        bit += used
    cdef uint64_t top = 1ULL << zeros
    return (top | (bits_from(column, size, bit - zeros) & (top - 1))) - 1


@cython.final
cdef class Encoding:
    """How a column is stored. Without a codebook, gamma codes are counts and 32 bits a float32."""

    def __init__(self, int position, int bits, codebook, codebook_starts):
        if not (bits in (0, 32) if codebook is None else 0 <= bits <= 32 and len(codebook)):
            raise ValueError("a column of the trie has an unknown encoding")
        self.position = position
        self.bits = bits
        self.codebook = codebook
        self.codebook_starts = codebook_starts


@cython.final
cdef class ShardColumn:
    """One shard's numbers of one kind, by key id."""

    def __init__(self, data, Encoding encoding not None, size_t keys):
        if <size_t>len(data) < 8 + (keys * encoding.bits // 8 or 4 * (keys // GAMMA_BLOCK)):
            raise ValueError("a column of the trie is too short")
        self.data = data
        self.encoding = encoding

    cdef void expect(self, size_t key_id) noexcept:
        cdef size_t bit = key_id * self.encoding.bits
        if not self.encoding.bits:
            bit = load32(&self.data[0] + 4 * (key_id // GAMMA_BLOCK))
        prefetch(&self.data[0] + min(bit >> 3, <size_t>len(self.data)))

    cdef double read(self, size_t key_id, int order) noexcept:
        cdef int bits = self.encoding.bits
        cdef uint64_t number
        if bits:
            number = bits_from(&self.data[0], len(self.data), key_id * bits) & ((1ULL << bits) - 1)
        else:
            number = gamma_at(&self.data[0], len(self.data), key_id)
        if self.encoding.codebook is None:
            return <double>load_float(&number) if bits else swap_zero_and_one(number)
        number += self.encoding.codebook_starts[min(order, len(self.encoding.codebook_starts)) - 1]
        return self.encoding.codebook[min(number, <uint64_t>len(self.encoding.codebook) - 1)]
