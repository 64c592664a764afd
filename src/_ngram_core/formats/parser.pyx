"""Parsing the lines of ARPA files and count files into arrays."""

import numpy as np

cimport cython
from libc.math cimport floor, isnan
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memset

from _ngram_core.runtime.buffer cimport Buffer, append, push, reserve
from _ngram_core.runtime.digits cimport parse_number
from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.text.word_lookup cimport WordLookup, Token
from _ngram_core.text.splitter cimport (
    PADDING, WORDS_PER_SCAN, Scan, scan_is_done, scan_words, start_scan
)


cdef enum:
    MAX_FIELDS = MAX_ORDER + 2
    # Words are looked up so many at a time, so that their cache misses overlap.
    LOOKUP_BATCH = 96


# What one line holds besides its words.
cdef struct Numbers:
    double first  # The log-probability, or the count.
    double second  # The back-off, or 0.
    uint32_t line  # Counted from the start of the block.
    uint32_t order  # How many words it has.


NUMBERS = np.dtype([("first", "f8"), ("second", "f8"), ("line", "u4"), ("order", "u4")])


@cython.final
cdef class LineParser:
    """Parses one block of whole lines, as far as the first that does not fit.

    `lines` and `position` then say where it stopped. `results` gives the word ids end to end, and
    NUMBERS for each line that is not blank.
    """

    cdef WordLookup lookup
    cdef Buffer text, ids, numbers
    cdef Token pending[LOOKUP_BATCH + MAX_FIELDS + WORDS_PER_SCAN + 1]
    cdef size_t pending_count
    cdef readonly size_t lines, position

    def __cinit__(self, WordLookup lookup not None, const uint8_t[::1] block):
        self.lookup = lookup
        with nogil:
            reserve(&self.text, len(block) + PADDING)
            if len(block):
                append(&self.text, &block[0], len(block))
            memset(self.text.data + self.text.size, 0, PADDING)
            reserve(&self.ids, self.text.size // 2)
            reserve(&self.numbers, self.text.size)

    def __dealloc__(self):
        free(self.text.data)
        free(self.ids.data)
        free(self.numbers.data)

    def results(self):
        self.flush()
        return (
            np.frombuffer(self.ids.data[:self.ids.size], np.uint32),
            np.frombuffer(self.numbers.data[:self.numbers.size], NUMBERS),
        )

    cdef int flush(self) except -1 nogil:
        cdef size_t count = self.pending_count
        self.pending_count = 0
        return self.lookup.look_up(
            self.pending, count, <word_t*>push(&self.ids, count * sizeof(word_t))
        )

    cdef inline size_t split_line(self, Token* fields, size_t* next_position) noexcept nogil:
        cdef const uint8_t* start = self.text.data + self.position
        cdef size_t count = 0, length = self.text.size - self.position
        cdef const uint8_t* newline = <const uint8_t*>memchr(start, c'\n', length)
        cdef Scan scan = start_scan(start, length if newline == NULL else <size_t>(newline - start))
        next_position[0] = min(self.position + scan.length + 1, self.text.size)
        while not scan_is_done(&scan) and count <= MAX_FIELDS:
            count += scan_words(&scan, fields + count)
        return count

    cdef inline int record(self, size_t order, double first, double second) except -1 nogil:
        (<Numbers*>push(&self.numbers, sizeof(Numbers)))[0] = Numbers(
            first, second, self.lines, order
        )
        return 0

    cdef inline int keep_words(self, size_t count) except -1 nogil:
        self.pending_count += count
        return self.flush() if self.pending_count >= LOOKUP_BATCH else 0

    def parse_arpa(self, size_t order):
        """Each line is a log-probability, `order` words and perhaps a back-off."""
        cdef Token* fields
        cdef size_t i, count, next_position
        cdef double logprob, backoff
        with nogil:
            while self.position < self.text.size:
                fields = self.pending + self.pending_count
                count = self.split_line(fields, &next_position)
                if count:
                    if not order < count <= order + 2:
                        break
                    logprob = parse_number(fields[0].text, fields[0].length)
                    backoff = 0
                    if count == order + 2:
                        backoff = parse_number(fields[count - 1].text, fields[count - 1].length)
                    if isnan(logprob) or not backoff < 1e8:
                        break
                    for i in range(order):
                        fields[i] = fields[i + 1]
                    self.record(order, logprob, backoff)
                    self.keep_words(order)
                self.lines += 1
                self.position = next_position

    def parse_counts(self, size_t highest_order):
        """Each line is an n-gram and its count. Longer n-grams and counts of 0 get no ids."""
        cdef Token* fields
        cdef size_t count, next_position
        cdef double number
        with nogil:
            while self.position < self.text.size:
                fields = self.pending + self.pending_count
                count = self.split_line(fields, &next_position)
                if count:
                    number = parse_number(fields[count - 1].text, fields[count - 1].length)
                    if not (1 < count < MAX_FIELDS and 0 <= number < 2.0**53):
                        break
                    if number != floor(number):
                        break
                    self.record(count - 1, number, 0)
                    if number and count - 1 <= highest_order:
                        self.keep_words(count - 1)
                self.lines += 1
                self.position = next_position
