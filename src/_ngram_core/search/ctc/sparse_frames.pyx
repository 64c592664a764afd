"""A recogniser's output, cut down to the few likely labels of each frame.

A row of 20,000 scores is read from memory once, for the largest score of each block. After that
only the blocks that hold a likely label are visited.
"""

cimport cython
from libc.math cimport INFINITY, expf, isnan, logf
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, qsort

from _ngram_core.runtime.bits cimport at_least_bits, largest, lowest_bit
from _ngram_core.runtime.buffer cimport push, reserve

from _ngram_core.runtime.errors import InputError


cdef enum:
    BLOCK = 64
    # Up to this many candidates, sorting by insertion is quickest.
    FEW = 24


cdef enum Outcome:
    ADDED
    NOT_PROBABILITIES
    NOT_FINITE


# Rounding can take a probability a little beyond 0 or 1.
cdef float LEAST_PROBABILITY = -0.001, MOST_PROBABILITY = 1.01
# Labels this far below the best add less than a float's precision to the softmax.
cdef float NEGLIGIBLE = 17


cdef inline float relative_score(float value, float top, bint is_probability) noexcept nogil:
    return logf(value / top) if is_probability else value - top


cdef inline float value_below(float top, float distance, bint is_probability) noexcept nogil:
    """The value in a row whose relative score is `-distance`. Zero probabilities lie under it."""
    return max(top * expf(-distance), <float>1e-37) if is_probability else top - distance


cdef inline bint is_constant(const float* row, size_t size) noexcept nogil:
    cdef size_t i
    for i in range(1, size):
        if row[i] != row[0]:
            return False
    return True


cdef inline bint has_negatives(const float* row, size_t size) noexcept nogil:
    cdef int negatives = 0
    cdef size_t i
    for i in range(size):
        negatives |= row[i] < LEAST_PROBABILITY
    return negatives


cdef int by_falling_score(const void* left, const void* right) noexcept nogil:
    cdef const Candidate* a = <const Candidate*>left
    cdef const Candidate* b = <const Candidate*>right
    if a.score != b.score:
        return -1 if a.score > b.score else 1
    return -1 if a.label < b.label else 1


cdef inline void sort_candidates(Candidate* items, size_t count) noexcept nogil:
    cdef Candidate item
    cdef size_t i, place
    if count > FEW:
        qsort(items, count, sizeof(Candidate), by_falling_score)
        return
    for i in range(1, count):
        item, place = items[i], i
        while place and items[place - 1].score < item.score:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


@cython.final
cdef class SparseFrames:
    """Keeps up to `most_labels` labels of each frame, within `label_threshold` of its best.

    With a `temperature` of 0 the softmax is left out: ranking texts does not need it. With
    `skips_padding`, a frame whose scores are all the same has no labels.
    """

    def __init__(
        self, size_t columns, bint are_probabilities, float label_threshold, size_t most_labels,
        float temperature, bint skips_padding,
    ):
        if not columns:
            raise ValueError("a frame needs labels")
        self.columns, self.blocks = columns, (columns + BLOCK - 1) // BLOCK
        self.are_probabilities = are_probabilities
        self.label_threshold, self.most_labels = label_threshold, most_labels
        self.temperature, self.skips_padding = temperature, skips_padding
        reserve(&self.block_tops, self.blocks * sizeof(float))

    def __dealloc__(self):
        free(self.frames.data)
        free(self.candidates.data)
        free(self.block_tops.data)

    def __len__(self):
        return self.frames.size // sizeof(Frame)

    def add(self, const float[:, ::1] rows not None):
        """Add frames. Return False if they were taken for probabilities, and are none."""
        cdef int outcome = ADDED
        cdef Py_ssize_t i
        if <size_t>rows.shape[1] != self.columns:
            raise ValueError("the frames do not fit the labels")
        with nogil:
            for i in range(len(rows)):
                outcome = self.add_row(&rows[i, 0])
                if outcome != ADDED:
                    break
        if outcome == NOT_FINITE:
            raise InputError(f"frame {len(self)} has NaN or infinite scores")
        return outcome == ADDED

    cdef int add_row(self, const float* row) except -1 nogil:
        cdef Frame frame = Frame(self.candidates.size // sizeof(Candidate), 0, 0)
        cdef float* block_tops = <float*>self.block_tops.data
        cdef float block_top, top = -INFINITY
        cdef size_t block, start
        if not (self.skips_padding and is_constant(row, self.columns)):
            for block in range(self.blocks):
                start = block * BLOCK
                block_top = largest(row + start, min(<size_t>BLOCK, self.columns - start))
                if isnan(block_top) or block_top == INFINITY:
                    return NOT_FINITE
                block_tops[block] = block_top
                top = max(top, block_top)
            if top == -INFINITY:
                return NOT_FINITE
            if self.are_probabilities and (
                not 0 < top <= MOST_PROBABILITY or has_negatives(row, self.columns)
            ):
                return NOT_PROBABILITIES
            self.add_candidates(row, top, &frame)
            if self.temperature:
                frame.total = self.softmax_total(row, top)
        (<Frame*>push(&self.frames, sizeof(Frame)))[0] = frame
        return ADDED

    cdef int add_candidates(self, const float* row, float top, Frame* frame) except -1 nogil:
        cdef float least = min(top, value_below(top, self.label_threshold, self.are_probabilities))
        cdef Candidate* found = <Candidate*>reserve(
            &self.candidates, self.columns * sizeof(Candidate)
        )
        cdef size_t block, start, label, count = 0
        cdef uint64_t likely
        for block in range(self.blocks):
            if (<float*>self.block_tops.data)[block] < least:
                continue
            start = block * BLOCK
            likely = at_least_bits(row + start, min(<size_t>BLOCK, self.columns - start), least)
            while likely:
                label = start + lowest_bit(likely)
                found[count].score = relative_score(row[label], top, self.are_probabilities)
                found[count].label = label
                count += 1
                likely &= likely - 1
        sort_candidates(found, count)
        frame.count = min(count, self.most_labels)
        self.candidates.size += frame.count * sizeof(Candidate)
        return 0

    cdef float softmax_total(self, const float* row, float top) noexcept nogil:
        cdef bint linear = self.are_probabilities
        cdef float least = min(top, value_below(top, NEGLIGIBLE * self.temperature, linear))
        cdef double total = 0
        cdef size_t block, start, label
        for block in range(self.blocks):
            if (<float*>self.block_tops.data)[block] < least:
                continue
            start = block * BLOCK
            for label in range(start, min(start + BLOCK, self.columns)):
                if row[label] >= least:
                    total += expf(relative_score(row[label], top, linear) / self.temperature)
        return total
