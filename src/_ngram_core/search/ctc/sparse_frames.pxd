cimport cython
from libc.stdint cimport uint32_t

from _ngram_core.runtime.buffer cimport Buffer


# All scores are natural logs relative to the frame's likeliest label, divided by no temperature.
cdef struct Candidate:
    float score
    uint32_t label


cdef struct Frame:
    # Its candidates, the likeliest first. A frame of padding has none.
    size_t first
    uint32_t count
    # What the softmax divides by, at the temperature, if the likeliest label counts as 1.
    # It is 0 if the softmax was left out.
    float total


@cython.final
cdef class SparseFrames:
    cdef Buffer frames, candidates, block_tops
    cdef readonly size_t columns
    cdef readonly bint are_probabilities
    cdef bint skips_padding
    cdef size_t blocks, most_labels
    cdef float label_threshold, temperature

    cdef int add_row(self, const float* row) except -1 nogil
    cdef int add_candidates(self, const float* row, float top, Frame* frame) except -1 nogil
    cdef float softmax_total(self, const float* row, float top) noexcept nogil
