cimport cython
from libc.stdint cimport uint64_t


@cython.final
cdef class State:
    # The start of the model's fingerprint. A state holds no reference to its model.
    cdef uint64_t owner
    cdef size_t size
    cdef uint64_t* data
    # Room for a 5-gram's state, which spares it a second allocation.
    cdef uint64_t inline_data[13]


cdef State new_state(uint64_t owner, size_t size)
