"""Reading the buckets of a probing binary's hash tables."""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.bits cimport load32, load64


def occupied(const uint8_t[:, ::1] buckets, uint64_t first, uint64_t table_size):
    """Return the keys in a run of buckets, and the eight bytes after each, or four and zeros.

    Return None if a key lies where no search would find it. A search starts at the key modulo the
    table's size, goes round the table, and ends at an empty bucket, whose key is 0.
    """
    cdef size_t i, count = 0, size = len(buckets)
    cdef uint64_t[::1] keys = np.empty(size, np.uint64), values = np.empty(size, np.uint64)
    cdef bint is_wide = buckets.shape[1] >= 16, misplaced = False
    # How many buckets before this one may be occupied, without a gap.
    cdef uint64_t run = table_size, key, home, distance
    with nogil:
        for i in range(size):
            key = load64(&buckets[i, 0])
            keys[count] = key
            values[count] = load64(&buckets[i, 8]) if is_wide else load32(&buckets[i, 8])
            home = key % table_size
            distance = first + i - home + table_size * (home > first + i)
            # Without branches, since it is chance whether a bucket is empty.
            misplaced |= (key != 0) & (distance > run)
            run = (run + 1) * (key != 0)
            count += key != 0
    return None if misplaced else (keys.base[:count], values.base[:count])
