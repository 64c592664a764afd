# Reading a numpy array of any number type as raw bits, without the GIL.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t


# A contiguous numpy array of any number type, seen as raw bits. It borrows the array.
cdef struct Column:
    const uint8_t* data
    int width  # Bytes per row: 1, 2, 4 or 8, or 0 for no array.


cdef inline Column column_of(array) except *:
    """None gives a column of width 0, which reads as zeros."""
    cdef Column column = Column(NULL, 0)
    if array is not None:
        if not array.flags.c_contiguous:
            raise ValueError("a column must be contiguous")
        column.data = <const uint8_t*><size_t>array.ctypes.data
        column.width = array.itemsize
    return column


cdef inline uint64_t bits_at(Column column, size_t row) noexcept nogil:
    if column.width == 4:
        return (<const uint32_t*>column.data)[row]
    if column.width == 2:
        return (<const uint16_t*>column.data)[row]
    if column.width == 8:
        return (<const uint64_t*>column.data)[row]
    return column.data[row] if column.width else 0
