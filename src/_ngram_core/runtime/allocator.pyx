"""A numpy allocator (NEP 49) that keeps count of its memory, and turns to files when it is full."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, strcpy


cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void*, size_t) noexcept
        void* (*calloc)(void*, size_t, size_t) noexcept
        void* (*realloc)(void*, void*, size_t) noexcept
        void (*free)(void*, void*, size_t) noexcept

    ctypedef struct PyDataMem_Handler:
        char name[127]
        uint8_t version
        PyDataMemAllocator allocator

    object PyDataMem_SetHandler(object handler)
    void* PyDataMem_DefaultHandler


cdef extern from *:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) 0
    #endif
    """
    int malloc_trim(size_t pad) nogil


cnp.import_array()
cdef const char* CAPSULE_NAME = "mem_handler"
cdef PyDataMemAllocator* usual = &(
    <PyDataMem_Handler*>PyCapsule_GetPointer(<object>PyDataMem_DefaultHandler, CAPSULE_NAME)
).allocator


# What precedes each array's data.
cdef struct Header:
    size_t size  # In bytes, this header included.
    void* mapping  # The mmap object that holds the array, or NULL if it is in memory.
    uint8_t padding[48]  # Up to 64 bytes, which keeps the data aligned.


@cython.final
cdef class Allocator:
    """Allocates numpy's arrays, and counts the bytes of those that are in memory.

    `place(size)` is asked about each array of at least `least` bytes. It returns a mapped file to
    hold the array, or None to keep it in memory.
    """

    cdef PyDataMem_Handler handler
    cdef object place
    cdef size_t least
    cdef readonly size_t in_memory
    # Numpy can only raise MemoryError, so this keeps what really went wrong.
    cdef public object failure

    def __init__(self, place, size_t least):
        self.place, self.least = place, least
        strcpy(self.handler.name, "ngram_fast")
        self.handler.version = 1
        self.handler.allocator = PyDataMemAllocator(<void*>self, empty, zeros, resize, release)

    def install(self):
        """Serve this thread's arrays from now on. Return the handler that did so before."""
        # Each array holds the capsule, which holds the allocator.
        capsule = PyCapsule_New(&self.handler, CAPSULE_NAME, drop_capsule)
        Py_INCREF(self)
        return PyDataMem_SetHandler(capsule)

    cdef void* allocate(self, size_t size, bint zeroed) noexcept:
        cdef uint8_t[::1] mapping = None
        cdef Header* header
        size += sizeof(Header)
        try:
            if size >= self.least:
                mapping = self.place(size)
        except BaseException as error:
            self.failure = error
            return NULL
        if mapping is None:
            header = <Header*>(
                usual.calloc(usual.ctx, size, 1) if zeroed else usual.malloc(usual.ctx, size)
            )
            if header == NULL:
                return NULL
            header.mapping = NULL
            self.in_memory += size
        else:
            header, owner = <Header*>&mapping[0], mapping.base
            header.mapping = <void*>owner
            Py_INCREF(owner)
        header.size = size
        return header + 1


def trim_heap():
    """glibc keeps freed memory for reuse, where it would crowd the page cache out."""
    with nogil:
        malloc_trim(0)


def switch_allocator(handler):
    """Give numpy this handler for the current thread, and return the one that it had."""
    return PyDataMem_SetHandler(handler)


cdef void drop_capsule(object capsule) noexcept:
    cdef void* handler = PyCapsule_GetPointer(capsule, CAPSULE_NAME)
    Py_DECREF(<object>(<PyDataMem_Handler*>handler).allocator.ctx)


cdef void* empty(void* allocator, size_t size) noexcept with gil:
    return (<Allocator>allocator).allocate(size, False)


cdef void* zeros(void* allocator, size_t count, size_t width) noexcept with gil:
    return (<Allocator>allocator).allocate(count * width, True)


cdef void* resize(void* allocator, void* data, size_t size) noexcept with gil:
    cdef void* moved = (<Allocator>allocator).allocate(size, False)
    if moved != NULL and data != NULL:
        memcpy(moved, data, min(size, (<Header*>data - 1).size - sizeof(Header)))
        release(allocator, data, 0)
    return moved


cdef void release(void* allocator, void* data, size_t _) noexcept with gil:
    if data == NULL:
        return
    cdef Header* header = <Header*>data - 1
    if header.mapping != NULL:
        Py_DECREF(<object>header.mapping)
    else:
        (<Allocator>allocator).in_memory -= header.size
        usual.free(usual.ctx, header, header.size)
