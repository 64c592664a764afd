# Another program may rewrite a mapped file in place at any moment, as `cp` does. So whatever reads
# the mapping must be safe on any bytes, and calls `check_unchanged` after reading and before it
# uses or returns the result. A rewrite changes the fingerprint first, and a truncation the end.

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.bits cimport load64


cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define ngram_finish_reads() _ReadWriteBarrier()
    #else
    #define ngram_finish_reads() __asm__ volatile("" ::: "memory")
    #endif
    """
    # Keeps the compiler from moving earlier reads past the check.
    void finish_reads "ngram_finish_reads" () noexcept nogil


# Where eight bytes of the file lie, and what they were when it was opened.
cdef struct Landmark:
    const uint8_t* place
    uint64_t expected


@cython.final
@cython.no_gc
cdef class ModelBytes:
    cdef Landmark fingerprint, end
    cdef Py_buffer memory
    # The node in the SIGBUS handler's list, or NULL for memory that is the process's own.
    cdef void* watched
    cdef readonly str name
    cdef object __weakref__


cdef int report_change(void* file) except -1 with gil
cdef int report_damage(void* file) except -1 with gil


cdef inline int check_unchanged(ModelBytes file) except -1 nogil:
    finish_reads()
    if (
        load64(file.fingerprint.place) == file.fingerprint.expected
        and load64(file.end.place) == file.end.expected
    ):
        return 0
    report_change(<void*>file)
    return -1
