"""Small loops over the rows of the n-gram table."""

import numpy as np

from libc.stdint cimport uint32_t


def context_rows(const uint32_t[::1] starts):
    """Return each row's context, given where each context's rows start."""
    cdef Py_ssize_t context, row, count = len(starts) - 1
    cdef uint32_t[::1] contexts = np.zeros(<size_t>starts[count] + 1, np.uint32)
    cdef uint32_t current = 0
    # Two flat passes: a loop over each context's few rows would keep mispredicting its end.
    with nogil:
        for context in range(count):
            contexts[starts[context]] = context
        for row in range(starts[count]):
            current = max(current, contexts[row])
            contexts[row] = current
    return np.asarray(contexts)[:starts[count]]
