"""A model file's bytes, and noticing that they have changed: see model_bytes.pxd."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.bits cimport load64

from _ngram_core.runtime.errors import ModelFileError, damaged


cdef extern from "_ngram_core/store/bus_errors.h":
    void* ngram_watch(const char* start, size_t size)
    void ngram_stop_watching(void* range)


cdef enum:
    FINGERPRINT_OFFSET = 32


cdef uint64_t ZERO = 0
cdef Landmark ALWAYS_SAME = Landmark(<const uint8_t*>&ZERO, 0)


cdef Landmark landmark_at(const uint8_t* place) noexcept:
    return Landmark(place, load64(place))


@cython.final
@cython.no_gc
cdef class ModelBytes:
    """A read-only buffer of `memory`. If that `is_shared` with a file, it is watched."""

    def __cinit__(self, memory, str name not None, bint is_shared=False):
        PyObject_GetBuffer(memory, &self.memory, PyBUF_SIMPLE)
        cdef const uint8_t* start = <const uint8_t*>self.memory.buf
        self.name = name
        self.fingerprint = self.end = ALWAYS_SAME
        if not is_shared:
            return
        self.watched = ngram_watch(<const char*>start, self.memory.len)
        if self.watched == NULL:
            raise MemoryError()
        if self.memory.len >= FINGERPRINT_OFFSET + 8:
            self.fingerprint = landmark_at(start + FINGERPRINT_OFFSET)
            self.end = landmark_at(start + self.memory.len - 8)

    def __dealloc__(self):
        if self.watched != NULL:
            ngram_stop_watching(self.watched)
        PyBuffer_Release(&self.memory)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.memory.buf, self.memory.len, True, flags)

    def view(self):
        return memoryview(self)

    def check(self):
        """Raise ModelFileError if the file has changed since it was opened."""
        check_unchanged(self)

    def snapshot(self, piece):
        """Return some of these bytes in memory that nothing can change."""
        if self.watched == NULL:
            return piece
        copy = bytes(piece)
        check_unchanged(self)
        return memoryview(copy)

    def damaged(self, *detail):
        """Return the error for bytes that make no sense, or raise if the file has changed."""
        check_unchanged(self)
        return damaged(self.name, *detail)


cdef int report_change(void* file) except -1 with gil:
    # Caches may have taken in the new bytes, so the failure lasts even if the old ones come back.
    (<ModelBytes>file).end = Landmark(<const uint8_t*>&ZERO, 1)
    raise ModelFileError(
        f"{(<ModelBytes>file).name} was overwritten or became unreadable while it was in use; load "
        "it again. To replace a model that is in use, copy the new one beside it and then use mv"
    )


cdef int report_damage(void* file) except -1 with gil:
    raise (<ModelBytes>file).damaged()
