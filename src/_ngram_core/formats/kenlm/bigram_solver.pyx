"""Finding the two words behind a bigram's key.

Both factors of a key are odd, so given one word the other follows from the key. A guess is right
if what follows is small enough to be an id.
"""

import numpy as np

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.words cimport MISSING

from _ngram_core.formats.kenlm.keys import SUFFIX_FACTOR, WORD_FACTOR


cdef extern from "_ngram_core/formats/kenlm/guess_blocks.h" nogil:
    enum: BLOCK "NGRAM_GUESSES_PER_BLOCK"
    uint32_t least_product "ngram_least_product"(const uint32_t*, uint32_t key, uint32_t factor)


cdef enum:
    # All keys are tried with so many words, which stay in the nearest cache, before the next ones.
    GUESSES_AT_ONCE = 2048


@cython.final
cdef class Guesses:
    """The words in the order in which they are tried on one side, and what each adds to a key."""

    cdef const uint32_t[::1] ids
    cdef const uint64_t[::1] terms
    cdef const uint32_t[::1] lower_halves
    # The other word's id is (key ^ term) * inverse - offset.
    cdef uint64_t inverse, offset, vocabulary_size

    def __init__(self, ids, terms, other_factor, offset, vocabulary_size):
        self.ids, self.terms, self.lower_halves = ids, terms, terms.astype(np.uint32)
        self.inverse, self.offset = pow(other_factor, -1, 2**64), offset
        self.vocabulary_size = vocabulary_size

    cdef inline bint solve(
        self, uint64_t key, size_t first, uint32_t* guess, uint32_t* other
    ) noexcept nogil:
        """Try a block of guesses. The lower halves of their terms rule out nearly every block."""
        cdef size_t i
        cdef uint64_t partner
        cdef const uint32_t* halves = &self.lower_halves[first]
        if least_product(halves, <uint32_t>key, <uint32_t>self.inverse) <= self.vocabulary_size:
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
        cdef uint32_t[::1] unsolved = np.arange(len(keys), dtype=np.uint32)
        cdef size_t start = 0, stop, left = len(keys), kept, i
        cdef uint32_t key
        with nogil:
            while left and start < <size_t>len(self.firsts.ids):
                stop, kept = min(start + GUESSES_AT_ONCE, <size_t>len(self.firsts.ids)), 0
                for i in range(left):
                    key = unsolved[i]
                    if not self.solve_key(keys[key], start, stop, &firsts[key], &lasts[key]):
                        unsolved[kept] = key
                        kept += 1
                start, left = stop, kept
        return np.asarray(firsts), np.asarray(lasts)

    cdef inline bint solve_key(
        self, uint64_t key, size_t start, size_t stop, uint32_t* first, uint32_t* last
    ) noexcept nogil:
        while start < stop:
            if self.firsts.solve(key, start, first, last):
                return True
            if self.lasts.solve(key, start, last, first):
                return True
            start += BLOCK
        return False
