# Runs of bytes in a model file, and the numbers that are packed into them bit by bit.
#
# A file may hold any bytes, and may change while it is mapped. So no read trusts its position: one
# past the end reads the end instead, which gives a wrong number but never a crash.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport extend_hash, highest_bit, load64, weighted_sum


cdef enum:
    # A read takes 8 bytes from the byte in which it starts, so this many of its bits are sure.
    MAX_WIDTH = 56
    # Packed numbers are followed by this many bytes, so that the last can be read like the others.
    SPARE_BYTES = 8
    # What `checksum` takes at a time.
    CHECKED_BYTES = 64


# Some borrowed bytes.
cdef struct Bytes:
    const uint8_t* data
    size_t size


cdef inline Bytes bytes_of(const uint8_t[::1] buffer) except *:
    cdef Bytes found = Bytes(NULL, len(buffer))
    if found.size:
        found.data = &buffer[0]
    return found


cdef inline uint64_t low_bits(int count) noexcept nogil:
    return (1ULL << count) - 1


cdef inline int width_of(uint64_t number) noexcept nogil:
    return highest_bit(number) + 1 if number else 0


cdef inline const uint8_t* byte_at(Bytes stream, size_t offset) noexcept nogil:
    """An address with 8 readable bytes. The stream must have that many."""
    return stream.data + min(offset, stream.size - SPARE_BYTES)


cdef inline uint64_t bits_from(Bytes stream, size_t bit) noexcept nogil:
    """At least MAX_WIDTH bits, the first of them lowest."""
    return load64(byte_at(stream, bit >> 3)) >> (bit & 7)


cdef inline uint64_t packed_at(Bytes stream, size_t position, int width) noexcept nogil:
    """One of a run of numbers that are all `width` bits wide."""
    return bits_from(stream, position * width) & low_bits(width)


cdef inline void put_bits(uint8_t* stream, size_t bit, uint64_t bits) noexcept nogil:
    """Write up to MAX_WIDTH bits over zeros."""
    bits = load64(stream + (bit >> 3)) | (bits << (bit & 7))
    memcpy(stream + (bit >> 3), &bits, 8)


cdef inline uint64_t checksum(Bytes checked) noexcept nogil:
    """What is checked while threads score cannot use XXH3, whose package needs the GIL."""
    cdef uint64_t hash = checked.size
    cdef size_t i
    for i in range(checked.size // CHECKED_BYTES):
        hash = extend_hash(hash, weighted_sum(checked.data + i * CHECKED_BYTES))
    return hash
