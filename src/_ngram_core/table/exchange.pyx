"""Inducing word classes by the exchange algorithm (Kneser and Ney, 1993).

Each word in turn moves to the class that makes a class bigram model likeliest. That likelihood is,
up to a constant, the sum of f(N(c1,c2)) less twice the sum of f(N(c)), where f(n) = n log n.
"""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport uint32_t

from _ngram_core.runtime.words cimport EOS, word_t


cdef enum:
    # f(n) is looked up for n below this.
    TABLE_SIZE = 1 << 16
    # The markers are each a class of their own.
    FIRST_CLASS = EOS + 1


@cython.final
cdef class Side:
    """The words on one side of each word, and the class bigram counts seen from that side."""

    cdef const uint32_t[::1] starts
    cdef const word_t[::1] words
    cdef const uint32_t[::1] counts
    # pairs[c, k]: how often class c stands on this side of class k.
    cdef uint32_t[:, ::1] pairs
    # The current word's neighbours, by class, and the classes that have any.
    cdef uint32_t[::1] by_class
    cdef uint32_t[::1] present
    cdef size_t present_count

    def __init__(self, starts, words, counts, size_t class_count):
        self.starts, self.words, self.counts = starts, words, counts
        self.pairs = np.zeros((class_count, class_count), np.uint32)
        self.by_class = np.zeros(class_count, np.uint32)
        self.present = np.zeros(class_count + 1, np.uint32)

    cdef uint32_t gather(self, word_t word, const uint32_t* classes) noexcept nogil:
        """Return how often the word is its own neighbour, which is kept apart."""
        cdef size_t i
        cdef uint32_t c, repeats = 0
        for i in range(self.present_count):
            self.by_class[self.present[i]] = 0
        self.present_count = 0
        for i in range(self.starts[word], self.starts[word + 1]):
            if self.words[i] == word:
                repeats = self.counts[i]
                continue
            c = classes[self.words[i]]
            self.present[self.present_count] = c
            self.present_count += self.by_class[c] == 0
            self.by_class[c] += self.counts[i]
        return repeats

    cdef void add(self, Side other, uint32_t k, uint32_t sign) noexcept nogil:
        cdef size_t i
        cdef uint32_t c
        for i in range(self.present_count):
            c = self.present[i]
            self.pairs[c, k] += sign * self.by_class[c]
            other.pairs[k, c] += sign * self.by_class[c]


@cython.final
cdef class Exchange:
    """The state of the search: each word's class, and the counts of classes and their pairs.

    `left` and `right` are (starts, words, counts) of each word's neighbours.
    """

    cdef Side left, right
    cdef uint32_t[::1] classes, sizes
    cdef const uint32_t[::1] word_counts
    cdef double[::1] gains
    cdef const double[::1] table
    cdef size_t class_count

    def __init__(self, left, right, word_counts, classes, size_t class_count):
        cdef word_t word
        cdef size_t i
        self.left, self.right = Side(*left, class_count), Side(*right, class_count)
        self.word_counts, self.classes, self.class_count = word_counts, classes, class_count
        self.sizes = np.bincount(classes, word_counts, class_count).astype(np.uint32)
        self.gains = np.empty(class_count)
        numbers = np.arange(TABLE_SIZE)
        self.table = numbers * np.log(np.maximum(numbers, 1))
        for word in range(len(classes)):
            for i in range(self.right.starts[word], self.right.starts[word + 1]):
                first, second = self.classes[word], self.classes[self.right.words[i]]
                self.left.pairs[first, second] += self.right.counts[i]
                self.right.pairs[second, first] += self.right.counts[i]

    cdef inline double f(self, uint32_t n) noexcept nogil:
        return self.table[n] if n < TABLE_SIZE else n * log(n)

    cdef void place(self, word_t word, uint32_t k, uint32_t repeats, uint32_t sign) noexcept nogil:
        """Add the word's counts to class k, or with a sign of -1 take them out."""
        self.left.add(self.right, k, sign)
        self.right.add(self.left, k, sign)
        self.left.pairs[k, k] += sign * repeats
        self.right.pairs[k, k] += sign * repeats
        self.sizes[k] += sign * self.word_counts[word]

    cdef void add_gains(self, Side side) noexcept nogil:
        cdef size_t i, k
        cdef const uint32_t* row
        cdef double* gains = &self.gains[0]
        cdef uint32_t extra
        for i in range(side.present_count):
            row = &side.pairs[side.present[i], 0]
            extra = side.by_class[side.present[i]]
            for k in range(FIRST_CLASS, self.class_count):
                gains[k] += self.f(row[k] + extra) - self.f(row[k])

    cdef uint32_t best_class(self, word_t word, uint32_t repeats) noexcept nogil:
        cdef uint32_t k, same, before, after, best = self.classes[word]
        for k in range(FIRST_CLASS, self.class_count):
            # Both sides add to the pair (k, k), so their separate gains there are put right.
            same = self.left.pairs[k, k]
            before, after = self.left.by_class[k], self.right.by_class[k]
            self.gains[k] = (
                self.f(same + before + after + repeats) + self.f(same)
                - self.f(same + before) - self.f(same + after)
                - 2 * (self.f(self.sizes[k] + self.word_counts[word]) - self.f(self.sizes[k]))
            )
        self.add_gains(self.left)
        self.add_gains(self.right)
        for k in range(FIRST_CLASS, self.class_count):
            if self.gains[k] > self.gains[best] + 1e-6:
                best = k
        return best

    def sweep(self, word_t first_word, word_t stop_word):
        """Move each of these words to its best class; return how many changed class."""
        cdef size_t moved = 0
        cdef uint32_t repeats, best
        cdef word_t word
        with nogil:
            for word in range(max(first_word, <word_t>FIRST_CLASS), stop_word):
                self.left.gather(word, &self.classes[0])
                repeats = self.right.gather(word, &self.classes[0])
                self.place(word, self.classes[word], repeats, <uint32_t>-1)
                best = self.best_class(word, repeats)
                self.place(word, best, repeats, 1)
                moved += best != self.classes[word]
                self.classes[word] = best
        return moved
