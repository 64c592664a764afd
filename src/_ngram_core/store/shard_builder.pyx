"""Laying out one shard from its n-grams. shard.pxd describes the result."""

import struct

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from _ngram_core.runtime.bits cimport lowest_bit
from _ngram_core.runtime.buffer cimport push
from _ngram_core.runtime.column cimport Column, bits_at, column_of
from _ngram_core.runtime.words cimport MAX_ORDER
from _ngram_core.store.packed cimport (
    CHECKED_BYTES, MAX_WIDTH, SPARE_BYTES, bytes_of, checksum, low_bits, put_bits, width_of
)
from _ngram_core.store.shard cimport (
    BLOCK_NODES, DENSE_BYTES, DENSE_SHIFT, FIRST_CHILD_BITS, LABELS_AT_ONCE, MAX_COLUMNS,
    MOST_SPARSE_CHILDREN, OFFSET_BITS, OFFSET_SHIFT, WIDTH_BITS, WIDTH_SHIFT, Shard, block_count,
    block_size, parse_shard, swap_zero_and_one,
)
from _ngram_core.store.trie_codes cimport MAX_KEY_BYTES

from _ngram_core.runtime.errors import UnsupportedError


# One byte of a key.
cdef struct Node:
    uint32_t row  # Where the numbers of the n-gram that ends here lie in its order's arrays.
    uint16_t depth  # The length of the key up to and with this byte.
    uint8_t label
    uint8_t order  # Of the n-gram that ends here, or 0 if none does.


cdef void number_breadth_first(
    const Node* nodes, size_t count, uint32_t* numbers, uint8_t* labels, uint16_t* child_counts
) noexcept nogil:
    """Give each node marisa's number, and write the labels and children by those numbers."""
    cdef uint32_t next_number[MAX_KEY_BYTES + 1]
    cdef uint32_t total = 0
    cdef size_t i
    cdef int depth
    memset(next_number, 0, sizeof(next_number))
    next_number[0] = 1
    for i in range(count):
        next_number[nodes[i].depth] += 1
    for depth in range(MAX_KEY_BYTES + 1):
        next_number[depth], total = total, total + next_number[depth]
    next_number[0] = 1
    for i in range(count):
        depth = nodes[i].depth
        numbers[i] = next_number[depth]
        next_number[depth] += 1
        labels[numbers[i]] = nodes[i].label
        # Its parent is the last node that was numbered one level up.
        child_counts[next_number[depth - 1] - 1] += 1


cdef bytes shape_of(const uint16_t[::1] child_counts, size_t node_count):
    cdef uint8_t[::1] shape = np.zeros(node_count // 4 + 1 + SPARE_BYTES, np.uint8)
    cdef size_t node, bit = 2
    cdef int ones
    with nogil:
        shape[0] = 1
        for node in range(node_count):
            ones = child_counts[node]
            while ones > MAX_WIDTH:
                put_bits(&shape[0], bit, low_bits(MAX_WIDTH))
                bit += MAX_WIDTH
                ones -= MAX_WIDTH
            put_bits(&shape[0], bit, low_bits(ones))
            bit += ones + 1
    return shape.base.tobytes()


cdef size_t pack_column(
    const uint64_t* numbers, uint64_t* block, int column, uint8_t* stream, size_t bit
) noexcept nogil:
    """Write one column's mask and width into a block, and its numbers. Return where they end."""
    cdef uint64_t mask = 0, every_bit = 0
    cdef int i
    for i in range(BLOCK_NODES):
        mask |= <uint64_t>(numbers[i] != 0) << i
        every_bit |= numbers[i]
    cdef int width = width_of(every_bit)
    block[0] |= <uint64_t>width << (WIDTH_SHIFT + WIDTH_BITS * column)
    block[1 + column] = mask
    while mask:
        put_bits(stream, bit, numbers[lowest_bit(mask)])
        mask &= mask - 1
        bit += width
    return bit


cdef tuple blocks_and_numbers(const uint16_t[::1] child_counts, const uint64_t[:, ::1] columns):
    """Both arrays go by node, and are padded to whole blocks."""
    cdef size_t count = len(child_counts) // BLOCK_NODES, column_count = columns.shape[0]
    cdef uint64_t[:, ::1] blocks = np.zeros((count, 1 + column_count), np.uint64)
    cdef uint8_t[::1] stream = np.zeros(
        count * (DENSE_BYTES + column_count * BLOCK_NODES * MAX_WIDTH // 8) + SPARE_BYTES, np.uint8
    )
    cdef uint16_t before[BLOCK_NODES + 1]
    cdef size_t b, bit, column, first_child = 1, offset = 0
    cdef int i
    with nogil:
        before[0] = 0
        for b in range(count):
            for i in range(BLOCK_NODES):
                before[i + 1] = before[i] + child_counts[b * BLOCK_NODES + i]
            if before[BLOCK_NODES] > MOST_SPARSE_CHILDREN:
                blocks[b, 0] = 1ULL << DENSE_SHIFT
                memcpy(&stream[offset], before, DENSE_BYTES)
                offset += DENSE_BYTES
            blocks[b, 0] |= first_child | (offset << OFFSET_SHIFT)
            bit = 8 * offset
            for column in range(column_count):
                bit = pack_column(
                    &columns[column, b * BLOCK_NODES], &blocks[b, 0], column, &stream[0], bit
                )
            first_child += before[BLOCK_NODES]
            offset = (bit + 7) // 8
    if first_child >> FIRST_CHILD_BITS or offset >> OFFSET_BITS:
        raise ValueError("a shard is too large")
    return blocks.base.tobytes(), stream.base[:offset + SPARE_BYTES].tobytes()


@cython.final
cdef class BuiltShard:
    """A shard in memory. It can be read as it is, or stored with its marisa trie."""

    def stored_with(self, bytes marisa not None):
        """Return the shard's bytes in a file, and their checksum."""
        pieces = [marisa, self.blocks, self.numbers]
        stored = b"".join([struct.pack("<3Q", *map(len, pieces)), *pieces])
        stored += bytes(-<size_t>len(stored) % CHECKED_BYTES)
        cdef Shard theirs
        cdef size_t nodes = self.shard.node_count
        if not (
            parse_shard(&theirs, bytes_of(stored), self.shard.block_bytes // 8 - 1)
            and theirs.node_count == nodes
            and memcmp(theirs.labels, self.shard.labels, nodes) == 0
            and memcmp(theirs.shape.data, self.shard.shape.data, nodes // 4 + 1) == 0
        ):
            raise UnsupportedError(
                "this version of marisa-trie lays out its tries in a way that ngram-fast does not "
                'know; install marisa-trie 1.4, or use storage="index"'
            )
        return stored, checksum(bytes_of(stored))


@cython.final
cdef class ShardBuilder:
    """Collects the keys of a shard's n-grams, which must ascend."""

    def __dealloc__(self):
        free(self.nodes.data)

    cdef int add(self, const uint8_t* key, size_t length, int order, uint32_t row) except -1 nogil:
        cdef size_t i, shared = 0
        while shared < min(length, self.last_length) and key[shared] == self.last_key[shared]:
            shared += 1
        if shared == length or (shared < self.last_length and key[shared] < self.last_key[shared]):
            with gil:
                raise ValueError("a shard's keys do not ascend")
        cdef Node* added = <Node*>push(&self.nodes, (length - shared) * sizeof(Node))
        for i in range(shared, length):
            added[i - shared] = Node(row, i + 1, key[i], order if i + 1 == length else 0)
            self.last_key[i] = key[i]
        self.last_length = length
        self.ngram_count += 1
        return 0

    def first_key(self):
        cdef const Node* node = <const Node*>self.nodes.data
        key = bytearray([node.label])
        while not node.order:
            node += 1
            key.append(node.label)
        return bytes(key)

    def depths_and_labels(self):
        """Return the nodes depth first, for `build_marisa`."""
        cdef const Node* nodes = <const Node*>self.nodes.data
        cdef size_t i, count = self.nodes.size // sizeof(Node)
        cdef uint16_t[::1] depths = np.empty(count, np.uint16)
        cdef uint8_t[::1] labels = np.empty(count, np.uint8)
        for i in range(count):
            depths[i], labels[i] = nodes[i].depth, nodes[i].label
        return depths.base.tobytes(), labels.base.tobytes()

    def build(self, list columns not None):
        """Each column is an array or None for each order, and whether those hold counts."""
        if len(columns) > MAX_COLUMNS:
            raise ValueError("a trie has too many columns")
        cdef const Node* nodes = <const Node*>self.nodes.data
        cdef size_t i, count = self.nodes.size // sizeof(Node)
        cdef size_t padded = block_count(count + 1) * BLOCK_NODES
        cdef uint32_t[::1] numbers = np.empty(padded, np.uint32)
        cdef uint8_t[::1] labels = np.zeros(count + 1 + LABELS_AT_ONCE, np.uint8)
        cdef uint16_t[::1] child_counts = np.zeros(padded, np.uint16)
        cdef uint64_t[:, ::1] by_node = np.zeros((len(columns), padded), np.uint64)
        cdef Column by_order[MAX_ORDER + 1]
        cdef uint64_t number
        cdef size_t column
        cdef bint are_counts
        with nogil:
            number_breadth_first(nodes, count, &numbers[0], &labels[0], &child_counts[0])
        for column, (arrays, are_counts) in enumerate(columns):
            for i, array in enumerate([None, *arrays]):
                by_order[i] = column_of(array)
            with nogil:
                for i in range(count):
                    number = bits_at(by_order[nodes[i].order], nodes[i].row)
                    if are_counts and by_order[nodes[i].order].width:
                        number = swap_zero_and_one(number)
                    by_node[column, numbers[i]] = number & low_bits(MAX_WIDTH)

        cdef BuiltShard built = BuiltShard()
        built.shape, built.labels = shape_of(child_counts, count + 1), labels.base.tobytes()
        built.blocks, built.numbers = blocks_and_numbers(child_counts, by_node)
        built.shard = Shard(
            bytes_of(built.shape), built.labels, built.blocks, bytes_of(built.numbers), count + 1,
            block_size(len(columns)),
        )
        return built
