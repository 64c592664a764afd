"""MurmurHash64A with seed 0, by which KenLM knows a word."""

import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport load64

cdef uint64_t MULTIPLIER = 0xC6A4A7935BD1E995ULL


cdef inline uint64_t folded(uint64_t value) noexcept:
    return value ^ (value >> 47)


cdef uint64_t murmur_hash(const char* text, size_t size) noexcept:
    cdef uint64_t hash = size * MULTIPLIER, rest = 0
    cdef size_t block
    for block in range(size // 8):
        hash = (hash ^ (folded(load64(text + 8 * block) * MULTIPLIER) * MULTIPLIER)) * MULTIPLIER
    if size % 8:
        memcpy(&rest, text + size - size % 8, size % 8)
        hash = (hash ^ rest) * MULTIPLIER
    return folded(folded(hash) * MULTIPLIER)


def word_hashes(list words):
    cdef uint64_t[::1] hashes = np.empty(len(words), np.uint64)
    cdef Py_ssize_t i
    cdef bytes word
    for i, word in enumerate(words):
        hashes[i] = murmur_hash(word, len(word))
    return hashes.base
