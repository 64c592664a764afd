"""Finding the two words behind a bigram's key.

Both factors of a key are odd, so given one word the other follows from the key. A guess is right
if what follows is small enough to be an id.
"""

import numpy as np

cimport cython
from libc.stdint cimport int16_t, uint16_t, uint32_t, uint64_t

from _ngram_core.runtime.words cimport MISSING

from _ngram_core.formats.kenlm.keys import SUFFIX_FACTOR, WORD_FACTOR


cdef enum:
    # Guesses are screened together, in a loop that compilers turn into vector instructions.
    BLOCK = 64
    SIGN = 0x8000


@cython.final
cdef class Guesses:
    """The words in the order in which they are tried on one side, and what each adds to a key."""

    cdef const uint32_t[::1] ids
    cdef const uint64_t[::1] terms
    # Bits 0 to 15 and 16 to 31 of the terms.
    cdef const uint16_t[::1] lows, highs
    # The other word's id is (key ^ term) * inverse - offset.
    cdef uint64_t inverse, offset, vocabulary_size

    def __init__(self, ids, terms, other_factor, offset, vocabulary_size):
        self.ids, self.terms = ids, terms
        self.lows, self.highs = terms.astype(np.uint16), (terms >> np.uint64(16)).astype(np.uint16)
        self.inverse, self.offset = pow(other_factor, -1, 2**64), offset
        self.vocabulary_size = vocabulary_size

    cdef inline bint may_fit(self, uint64_t key, size_t first) noexcept nogil:
        """Whether bits 16 to 31 of the other word are small enough for any guess of a block."""
        cdef const uint16_t* lows = &self.lows[first]
        cdef const uint16_t* highs = &self.highs[first]
        # Flipping the sign bit carries through the product, and lets a signed minimum serve.
        cdef uint16_t key_low = <uint16_t>key, key_high = <uint16_t>(key >> 16) ^ SIGN, low, high
        cdef uint16_t inverse_low = <uint16_t>self.inverse
        cdef uint16_t inverse_high = <uint16_t>(self.inverse >> 16)
        cdef int16_t bits, least = SIGN - 1
        cdef int i
        for i in range(BLOCK):
            low, high = key_low ^ lows[i], key_high ^ highs[i]
            bits = <int16_t>(
                <uint16_t>((<uint32_t>low * <uint32_t>inverse_low) >> 16)
                + <uint16_t>(<uint32_t>low * <uint32_t>inverse_high)
                + <uint16_t>(<uint32_t>high * <uint32_t>inverse_low)
            )
            least = min(least, bits)
        return least + SIGN <= <int>(self.vocabulary_size >> 16)

    cdef inline bint solve(
        self, uint64_t key, size_t first, uint32_t* guess, uint32_t* other
    ) noexcept nogil:
        cdef size_t i
        cdef uint64_t partner
        if self.may_fit(key, first):
            for i in range(first, first + BLOCK):
                partner = (key ^ self.terms[i]) * self.inverse - self.offset
                if partner < self.vocabulary_size:
                    guess[0], other[0] = self.ids[i], partner
                    return True
        return False


@cython.final
cdef class BigramSolver:
    """Tries `ids`, which are KenLM's, in their order, each as the first and as the last word."""

    cdef Guesses firsts, lasts

    def __init__(self, ids, vocabulary_size):
        ids = np.resize(ids, (len(ids) + BLOCK - 1) // BLOCK * BLOCK).astype(np.uint64)
        word_terms = (ids + np.uint64(1)) * np.uint64(WORD_FACTOR)
        suffix_terms = ids * np.uint64(SUFFIX_FACTOR)
        ids = ids.astype(np.uint32)
        self.firsts = Guesses(ids, word_terms, SUFFIX_FACTOR, 0, vocabulary_size)
        self.lasts = Guesses(ids, suffix_terms, WORD_FACTOR, 1, vocabulary_size)

    def solve(self, const uint64_t[::1] keys):
        """Return each key's first word and its last word, or MISSING."""
        cdef uint32_t[::1] firsts = np.full(len(keys), MISSING, np.uint32), lasts = firsts.copy()
        cdef size_t i, block, blocks = len(self.firsts.ids) // BLOCK
        with nogil:
            for i in range(<size_t>len(keys)):
                for block in range(blocks):
                    if self.firsts.solve(keys[i], block * BLOCK, &firsts[i], &lasts[i]):
                        break
                    if self.lasts.solve(keys[i], block * BLOCK, &lasts[i], &firsts[i]):
                        break
        return np.asarray(firsts), np.asarray(lasts)
