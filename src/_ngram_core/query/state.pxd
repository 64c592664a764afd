cimport cython
from libc.stdint cimport uint64_t


cdef enum:
    # The 8-byte words of a 5-gram's state, which then needs no second allocation.
    INLINE_WORDS = 13


@cython.final
cdef class State:
    # The start of the model's fingerprint. A state holds no reference to its model.
    cdef uint64_t owner
    # Whether 0.3.0 pickled it. A file that is imported again may have another fingerprint today.
    cdef bint is_from_0_3
    # The scorer's state and its size in bytes.
    cdef size_t size
    cdef uint64_t* data
    cdef uint64_t inline_data[INLINE_WORDS]
    # Where `data` points if the state is too large for `inline_data`.
    cdef bytes large_data


cdef State new_state(uint64_t owner, size_t size)
cdef State state_of(uint64_t owner, bytes data)
