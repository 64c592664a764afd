# Sorting 64-bit items by their upper halves. Items with equal keys keep no particular order.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _ngram_core.runtime.bits cimport highest_bit


cdef enum:
    INSERTION_LIMIT = 32
    MAX_DIGIT_BITS = 11


cdef inline void insertion_sort(uint64_t* items, size_t count) noexcept nogil:
    cdef size_t i, at
    cdef uint64_t item
    for i in range(1, count):
        item = items[i]
        at = i
        while at and items[at - 1] > item:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


cdef inline void radix_sort(uint64_t* items, size_t count, uint64_t* spare) noexcept nogil:
    """Sort by the upper 32 bits, looking only at the range that they span."""
    cdef uint32_t bins[1 << MAX_DIGIT_BITS]
    cdef uint32_t least = items[0] >> 32, most = least, total, digit, mask
    cdef size_t i
    for i in range(count):
        least = min(least, <uint32_t>(items[i] >> 32))
        most = max(most, <uint32_t>(items[i] >> 32))
    if least == most:
        return
    cdef int key_bits = highest_bit(most - least) + 1
    cdef int digit_bits = min(highest_bit(count) + 2, <int>MAX_DIGIT_BITS)
    cdef int passes = (key_bits + digit_bits - 1) // digit_bits, done
    cdef uint64_t* source = items
    digit_bits = (key_bits + passes - 1) // passes
    mask = (1 << digit_bits) - 1
    for done in range(passes):
        memset(bins, 0, sizeof(uint32_t) << digit_bits)
        for i in range(count):
            bins[(((source[i] >> 32) - least) >> (done * digit_bits)) & mask] += 1
        total = 0
        for digit in range(mask + 1):
            bins[digit], total = total, total + bins[digit]
        for i in range(count):
            digit = (((source[i] >> 32) - least) >> (done * digit_bits)) & mask
            spare[bins[digit]] = source[i]
            bins[digit] += 1
        source, spare = spare, source
    if source != items:
        memcpy(items, source, count * sizeof(uint64_t))


cdef inline void sort_items(uint64_t* items, size_t count, uint64_t* spare) noexcept nogil:
    if count > INSERTION_LIMIT:
        radix_sort(items, count, spare)
    else:
        insertion_sort(items, count)
