"""Adding up the sorted counts of several segments, one order at a time.

Each segment's rows are taken in order, so a merged row is described by which segments have it.
Those are its members: each is twice the segment's number, plus one for the row's last.
"""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.column cimport Column, bits_at, column_of
from _ngram_core.runtime.words cimport word_t
from _ngram_core.table.radix_sort cimport sort_items


# How far one segment's rows have been read.
cdef struct Cursor:
    const uint32_t* starts  # Where the rows of its next context start and end.
    const word_t* words
    Column counts
    size_t word_row  # The next row whose word is to be sorted.
    size_t count_row  # The next row whose count is to be added.


def sum_order(list segments, const uint32_t[::1] contexts, size_t context_count):
    """Return the merged starts, words and counts, and their members.

    Each segment is (starts, words, counts), and `contexts` are the members of the order below.
    """
    cdef bytearray room = bytearray(len(segments) * sizeof(Cursor))
    cdef Cursor* cursors = <Cursor*><char*>room
    cdef Cursor* cursor
    cdef size_t i, j, size, most = 0, total = 0, used = 0, rows = 0, done = 0, context = 0
    for i, (own_starts, own_words, own_counts) in enumerate(segments):
        cursors[i].starts = <const uint32_t*>column_of(own_starts).data
        cursors[i].words = <const word_t*>column_of(own_words).data
        cursors[i].counts = column_of(own_counts)
        total += len(own_words)
        most += int(np.diff(own_starts).max(initial=0))
    cdef uint32_t[::1] starts = np.zeros(context_count + 1, np.uint32)
    cdef word_t[::1] words = np.empty(total, np.uint32)
    cdef uint64_t[::1] counts = np.empty(total, np.uint64)
    cdef uint32_t[::1] members = np.empty(total, np.uint32)
    cdef uint64_t[::1] items = np.empty(most + 1, np.uint64), spare = np.empty(most + 1, np.uint64)
    cdef uint64_t segment, count = 0
    cdef bint last, several = False
    with nogil:
        for i in range(<size_t>len(contexts)):
            segment = contexts[i] >> 1
            cursor = cursors + segment
            size = cursor.starts[1] - cursor.starts[0]
            for j in range(size):
                items[used + j] = (<uint64_t>cursor.words[cursor.word_row + j] << 32) | segment
            cursor.starts += 1
            cursor.word_row += size
            used += size
            if not (contexts[i] & 1):
                several = True
                continue
            if several:
                sort_items(&items[0], used, &spare[0])
            items[used] = ~0ULL
            for j in range(used):
                cursor = cursors + <uint32_t>items[j]
                count += bits_at(cursor.counts, cursor.count_row)
                cursor.count_row += 1
                last = (items[j] >> 32) != (items[j + 1] >> 32)
                words[rows], counts[rows] = items[j] >> 32, count
                members[done + j] = 2 * <uint32_t>items[j] + last
                rows += last
                # Back to 0 after a row's last member, without a branch.
                count &= <uint64_t>last - 1
            done += used
            context += 1
            starts[context] = rows
            used, several = 0, False
    return np.asarray(starts), np.asarray(words)[:rows], np.asarray(counts)[:rows], members.base
