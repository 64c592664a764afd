"""Finding 64-bit keys among others."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.words cimport MISSING


cdef enum:
    LOOKAHEAD = 16


@cython.final
cdef class KeySet:
    """A hash table of the positions of some keys. Of equal keys, it knows the first."""

    cdef const uint64_t[::1] keys
    cdef uint32_t[::1] positions
    cdef int shift
    # For each key, whether an earlier one equals it.
    cdef readonly object repeated

    def __init__(self, const uint64_t[::1] keys):
        cdef size_t i, size = len(keys)
        cdef uint32_t* position
        cdef uint8_t[::1] repeated = np.zeros(size, np.uint8)
        bits = (3 * len(keys) + 1).bit_length()
        self.keys, self.shift, self.repeated = keys, 64 - bits, repeated.base.view(bool)
        self.positions = np.full(1 << bits, MISSING, np.uint32)
        with nogil:
            for i in range(size):
                prefetch(&self.positions[self.home(keys[min(i + LOOKAHEAD, size - 1)])])
                position = self.place_of(keys[i])
                if position[0] == MISSING:
                    position[0] = i
                else:
                    repeated[i] = True

    cdef inline size_t home(self, uint64_t key) noexcept nogil:
        return (key * 0x9E3779B97F4A7C15ULL) >> self.shift

    cdef inline uint32_t* place_of(self, uint64_t key) noexcept nogil:
        """Where the key's position is, or would go."""
        cdef size_t at = self.home(key)
        while self.positions[at] != MISSING and self.keys[self.positions[at]] != key:
            at = (at + 1) & (self.positions.shape[0] - 1)
        return &self.positions[at]

    def find(self, const uint64_t[::1] wanted):
        """Return each key's position, or MISSING."""
        cdef size_t i, size = len(wanted)
        cdef uint32_t[::1] found = np.empty(size, np.uint32)
        with nogil:
            for i in range(size):
                prefetch(&self.positions[self.home(wanted[min(i + LOOKAHEAD, size - 1)])])
                found[i] = self.place_of(wanted[i])[0]
        return found.base


def claim(uint64_t[::1] keys, uint64_t[::1] values, uint64_t[::1] claims, uint64_t unclaimed):
    """Replace each of the claims, which are keys, by its value, or by `unclaimed`.

    Only the first claim to a key gets it. The keys and values that are left move to the front,
    without repeats. Return how many those are, and how many repeats there were.
    """
    cdef KeySet known = KeySet(keys)
    cdef const uint32_t[::1] positions = known.find(claims)
    cdef size_t i, left = 0, repeats = np.count_nonzero(known.repeated)
    cdef uint8_t[::1] gone = known.repeated.view(np.uint8)
    with nogil:
        for i in range(<size_t>len(claims)):
            if positions[i] == MISSING or gone[positions[i]]:
                claims[i] = unclaimed
            else:
                claims[i], gone[positions[i]] = values[positions[i]], True
        for i in range(<size_t>len(keys)):
            keys[left], values[left] = keys[i], values[i]
            left += not gone[i]
    return left, repeats
