"""Self-checking lines: see lines.pxd."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport extend_hash, highest_bit
from _ngram_core.store.model_bytes cimport ModelBytes, report_damage


@cython.final
cdef class LineSection:
    """A section of a model file that is made of lines, in tiers if it is a hash table."""

    def __cinit__(
        self, const uint8_t[::1] view, uint32_t salt, ModelBytes file not None, tier_sizes=()
    ):
        cdef size_t count = len(view) // sizeof(Line)
        cdef uint32_t first = 0
        cdef Tier tier
        if not count or tier_sizes and (min(tier_sizes) < 1 or sum(tier_sizes) != count):
            raise ValueError("a table's size is wrong")
        self.view = view
        self.file = file
        self.tiers = b""
        for number, size in enumerate(tier_sizes):
            tier = make_tier(number, first, size)
            self.tiers += (<char*>&tier)[:sizeof(Tier)]
            first += tier.size
        self.lines = Lines(
            <const Line*>&view[0],
            count,
            salt,
            len(tier_sizes),
            <const Tier*><const char*>self.tiers,
            <void*>self.file,
        )


cdef Tier make_tier(int number, uint32_t first, uint32_t size) noexcept nogil:
    return Tier(extend_hash(extend_hash(0, number), 0) | 1, first, size, highest_bit(size))


cdef int read_stream(const Lines* lines, size_t offset, size_t size, void* out) except -1 nogil:
    """Copy out of the bytes that the lines' payloads make when laid end to end."""
    cdef size_t number = offset // PAYLOAD, start = offset % PAYLOAD, step
    if offset + size > lines.count * PAYLOAD:
        report_damage(lines.file)
    while size:
        step = min(size, PAYLOAD - start)
        memcpy(out, checked_line(lines, number).payload + start, step)
        out = <uint8_t*>out + step
        size -= step
        number += 1
        start = 0
    return 0


def seal(uint8_t[:, ::1] rows, uint32_t first_number, uint32_t salt):
    """Write the checksums of finished lines."""
    cdef Line* line
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            line = <Line*>&rows[i, 0]
            line.check_low = line.check_high = 0
            # Their weights are 14569, whose inverse modulo 256 is 89, and -256.
            line.check_low = -89 * residue(line, first_number + i, salt)
            line.check_high = residue(line, first_number + i, salt) >> 8
