# Finding words from a bit mask of the spaces, which spares a branch for every byte.

from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.bits cimport lowest_bit, space_bits
from _ngram_core.text.word_lookup cimport Token, set_token


cdef enum:
    # A scan reads this far past the end of its text.
    PADDING = 80
    # The most words that one call of `scan_words` gives.
    WORDS_PER_SCAN = 32
    # The bytes that it takes: one for each bit of a mask.
    SCAN_BYTES = 64


# How far the splitting of one text has come.
cdef struct Scan:
    const uint8_t* text
    size_t length
    # Where the next block of SCAN_BYTES starts.
    size_t block
    # Where the word that the last block left unfinished starts.
    size_t start
    # 1 if the last block ended in a space, and otherwise 0.
    uint64_t after_space


cdef inline Scan start_scan(const uint8_t* text, size_t length) noexcept nogil:
    return Scan(text, length, 0, 0, 1)


cdef inline bint scan_is_done(const Scan* scan) noexcept nogil:
    return scan.block > scan.length


cdef inline size_t scan_words(Scan* scan, Token* tokens) noexcept nogil:
    """Write the words that end in the next block, and return their number."""
    cdef const uint8_t* text = scan.text
    cdef size_t end, count = 0, block = scan.block, start = scan.start
    cdef bint unfinished = not scan.after_space
    cdef uint64_t spaces = (
        space_bits(text + block)
        | (space_bits(text + block + 16) << 16)
        | (space_bits(text + block + 32) << 32)
        | (space_bits(text + block + 48) << 48)
    )
    if scan.length - block < SCAN_BYTES:
        spaces |= ~0ULL << (scan.length - block)
    cdef uint64_t after_space = (spaces << 1) | scan.after_space
    cdef uint64_t starts = after_space & ~spaces, ends = spaces & ~after_space
    while ends:
        if not unfinished:
            start = block + lowest_bit(starts)
            starts &= starts - 1
        unfinished = False
        end = block + lowest_bit(ends)
        ends &= ends - 1
        set_token(tokens + count, text + start, end - start)
        count += 1
    scan.start = block + lowest_bit(starts) if starts else start
    scan.after_space = spaces >> (SCAN_BYTES - 1)
    scan.block = block + SCAN_BYTES
    return count
