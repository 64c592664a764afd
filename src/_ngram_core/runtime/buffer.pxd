# A growable array of bytes, for code that runs without the GIL.

from libc.stdint cimport uint8_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy


cdef enum:
    # Added to each request, so that a small buffer does not grow a few bytes at a time.
    GROWTH_MARGIN = 64


# Growable bytes. All zeros is an empty buffer; its owner frees `data`.
cdef struct Buffer:
    uint8_t* data
    size_t size  # Bytes in use.
    size_t capacity  # Bytes allocated.


cdef inline int grow(Buffer* buffer, size_t needed) except -1 nogil:
    cdef size_t capacity = max(needed + GROWTH_MARGIN, buffer.capacity + buffer.capacity // 2)
    cdef void* data = realloc(buffer.data, capacity)
    if data == NULL:
        with gil:
            raise MemoryError()
    buffer.data = <uint8_t*>data
    buffer.capacity = capacity
    return 0


cdef inline void* reserve(Buffer* buffer, size_t extra) except NULL nogil:
    """Make room for `extra` more bytes and return where they go."""
    if buffer.size + extra >= buffer.capacity:
        grow(buffer, buffer.size + extra)
    return buffer.data + buffer.size


cdef inline void* push(Buffer* buffer, size_t extra) except NULL nogil:
    """Add `extra` bytes for the caller to fill."""
    cdef void* room = reserve(buffer, extra)
    buffer.size += extra
    return room


cdef inline int append(Buffer* buffer, const void* data, size_t size) except -1 nogil:
    memcpy(push(buffer, size), data, size)
    return 0
