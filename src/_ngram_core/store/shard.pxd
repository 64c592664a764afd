# Reading one shard of the trie: a marisa trie, and the numbers of its n-grams.
#
# Every prefix of an n-gram's key is a key too. So marisa makes no links, each node is one byte of
# a key, and a key's id is its node's number less one. marisa_layout.pxd explains shape and labels.
#
# Beside the marisa trie lies a *block* for every 64 nodes. It says where their children start, so
# that only a few words of the shape need to be read. It also says which of the nodes have a number
# other than 0 in each column, and where those numbers lie. They are as wide as the block's largest.
#
# These functions are safe on any bytes, provided that a node is below the shard's `node_count`.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport (
    count_bits, equal_bytes, load32, load64, lowest_bit, prefetch, running_counts, select_bit
)
from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.marisa_layout cimport (
    MarisaNodes, Parser, start_marisa, take, take_nodes, take_number
)
from _ngram_core.store.packed cimport MAX_WIDTH, SPARE_BYTES, Bytes, bits_from, byte_at, low_bits
from _ngram_core.store.trie_codes cimport CODE_END, code_of


cdef enum:
    ROOT = 0
    # What a search for a child gives if there is none. The root is no node's child.
    NO_CHILD = 0
    MAX_CHILDREN = 256
    # So many labels are compared at once, and so many bytes must follow the last.
    LABELS_AT_ONCE = 16

    BLOCK_NODES = 64
    MAX_COLUMNS = 3
    # A block is a uint64 with the fields below, lowest first, and a uint64 mask for each column.
    FIRST_CHILD_BITS = 21  # The number of the first child of any of its nodes.
    OFFSET_SHIFT = 21
    OFFSET_BITS = 24  # The byte at which its numbers start. They go column by column.
    DENSE_SHIFT = 45  # One bit.
    WIDTH_SHIFT = 46
    WIDTH_BITS = 6  # For each column, the bits in a number.

    # A block with more children than this is *dense*. Its part of the shape would take long to
    # read, so 65 uint16 before its numbers count the children that come before each node's.
    MOST_SPARSE_CHILDREN = 192
    DENSE_BYTES = 130


cdef struct Shard:
    Bytes shape
    const uint8_t* labels
    const uint8_t* blocks
    Bytes numbers
    uint32_t node_count
    uint32_t block_bytes


# A run of nodes.
cdef struct Children:
    uint32_t first
    uint32_t count


cdef inline size_t block_size(int columns) noexcept nogil:
    return 8 * (1 + columns)


cdef inline size_t block_count(size_t nodes) noexcept nogil:
    return (nodes + BLOCK_NODES - 1) // BLOCK_NODES


cdef inline bint parse_shard(Shard* shard, Bytes stored, int columns) noexcept nogil:
    """Find a stored shard's arrays, and return whether they fit it and one another."""
    cdef Parser pieces = Parser(stored, False)
    cdef size_t marisa_size = take_number(&pieces, 8), blocks_size = take_number(&pieces, 8)
    cdef size_t numbers_size = take_number(&pieces, 8)
    cdef Parser marisa = start_marisa(take(&pieces, marisa_size))
    cdef MarisaNodes nodes = take_nodes(&marisa)
    # Marisa's later arrays serve as the spare bytes after the shape and after the labels.
    shard.shape = Bytes(nodes.shape.bits.data, nodes.shape.bits.size + SPARE_BYTES)
    take(&marisa, LABELS_AT_ONCE)
    shard.labels = nodes.labels.data
    shard.blocks = take(&pieces, blocks_size).data
    shard.numbers = take(&pieces, numbers_size)
    shard.node_count = nodes.labels.size
    shard.block_bytes = block_size(columns)
    return (
        not (pieces.failed or marisa.failed)
        and nodes.labels.size <= low_bits(FIRST_CHILD_BITS)
        and nodes.links.ones == 0
        and nodes.terminals.ones == shard.node_count - 1
        and blocks_size == block_count(shard.node_count) * shard.block_bytes
        and numbers_size >= SPARE_BYTES
    )


cdef inline const uint8_t* block_of(const Shard* shard, uint32_t node) noexcept nogil:
    return shard.blocks + (node // BLOCK_NODES) * shard.block_bytes


cdef inline uint32_t first_child_in(uint64_t fields) noexcept nogil:
    return fields & low_bits(FIRST_CHILD_BITS)


cdef inline size_t offset_in(uint64_t fields) noexcept nogil:
    return (fields >> OFFSET_SHIFT) & low_bits(OFFSET_BITS)


cdef inline bint is_dense(uint64_t fields) noexcept nogil:
    return (fields >> DENSE_SHIFT) & 1


cdef inline int width_in(uint64_t fields, int column) noexcept nogil:
    return (fields >> (WIDTH_SHIFT + WIDTH_BITS * column)) & low_bits(WIDTH_BITS)


cdef inline const uint8_t* dense_entry(
    const Shard* shard, uint64_t fields, uint32_t node
) noexcept nogil:
    return byte_at(shard.numbers, offset_in(fields) - DENSE_BYTES + 2 * (node % BLOCK_NODES))


cdef inline size_t zero_before_block(uint64_t fields, uint32_t node) noexcept nogil:
    """Before that bit of the shape lie a 1 for each earlier child, and a 0 for each node."""
    return first_child_in(fields) + (node - node % BLOCK_NODES)


cdef inline Children children_in_shape(
    const Shard* shard, uint64_t fields, uint32_t node
) noexcept nogil:
    """A node's children are the run of ones after zero number `node` of the shape."""
    cdef size_t bit = zero_before_block(fields, node)
    cdef size_t stop = bit + BLOCK_NODES + MOST_SPARSE_CHILDREN
    cdef uint64_t zeros, counts, to_skip = node % BLOCK_NODES
    while True:
        zeros = ~bits_from(shard.shape, bit) & low_bits(MAX_WIDTH)
        counts = running_counts(zeros)
        if to_skip < (counts >> 56):
            break
        to_skip -= counts >> 56
        bit += MAX_WIDTH
        if bit > stop:
            return Children(0, 0)
    bit += select_bit(zeros, counts, to_skip)
    cdef Children children = Children(bit - node, 0)
    cdef int ones = MAX_WIDTH
    while ones == MAX_WIDTH and children.count < MAX_CHILDREN:
        ones = lowest_bit(~bits_from(shard.shape, bit + 1 + children.count) | (1ULL << MAX_WIDTH))
        children.count += ones
    return children


cdef inline Children children_of(const Shard* shard, uint32_t node) noexcept nogil:
    cdef uint64_t fields = load64(block_of(shard, node))
    cdef Children children
    cdef uint32_t bounds
    if is_dense(fields):
        bounds = load32(dense_entry(shard, fields, node))
        children.first = first_child_in(fields) + (bounds & 0xFFFF)
        children.count = (bounds >> 16) - (bounds & 0xFFFF)
    else:
        children = children_in_shape(shard, fields, node)
    children.first = min(children.first, shard.node_count)
    children.count = min(children.count, shard.node_count - children.first)
    return children


cdef inline uint32_t child_with_label(
    const Shard* shard, Children children, uint8_t label
) noexcept nogil:
    """Labels ascend, so bisect until one comparison can take all that are left."""
    cdef uint32_t half, first = children.first, count = children.count
    while count > LABELS_AT_ONCE:
        half = count // 2
        first += half & -<uint32_t>(shard.labels[first + half] <= label)
        count -= half
    cdef uint32_t matches = equal_bytes(shard.labels + first, label) & low_bits(count)
    return (first + lowest_bit(matches | (1 << LABELS_AT_ONCE))) & -<uint32_t>(matches != 0)


cdef inline uint32_t node_after(const Shard* shard, uint32_t node, word_t word) noexcept nogil:
    """Follow a word's code from a node. Return where it ends, or NO_CHILD."""
    cdef uint64_t code = code_of(word)
    while code != CODE_END:
        node = child_with_label(shard, children_of(shard, node), <uint8_t>code)
        if node == NO_CHILD:
            break
        code >>= 8
    return node


cdef inline void prefetch_children(const Shard* shard, uint32_t node) noexcept nogil:
    """This waits for the node's block. Where the labels lie is a guess: two children a node."""
    cdef uint64_t fields = load64(block_of(shard, node))
    cdef const uint8_t* entry = dense_entry(shard, fields, node)
    cdef const uint8_t* shape = byte_at(shard.shape, zero_before_block(fields, node) >> 3)
    cdef const uint8_t* labels = shard.labels + min(first_child_in(fields), shard.node_count)
    prefetch(entry if is_dense(fields) else shape)
    prefetch(labels)
    prefetch(<const void*>(<size_t>labels + 2 * (node % BLOCK_NODES)))


cdef inline void prefetch_blocks(const Shard* shard, Children nodes) noexcept nogil:
    prefetch(block_of(shard, nodes.first))
    prefetch(block_of(shard, nodes.first + nodes.count))


cdef inline void prefetch_beyond_children(const Shard* shard, uint32_t node) noexcept nogil:
    """Guess at the child's block too. Then a byte takes one wait for memory, and not three."""
    cdef uint64_t fields = load64(block_of(shard, node))
    cdef uint32_t first = min(first_child_in(fields), shard.node_count)
    prefetch_blocks(shard, Children(first, min(<uint32_t>BLOCK_NODES, shard.node_count - first)))
    prefetch(<const void*>(<size_t>shard.labels + first + node % BLOCK_NODES + BLOCK_NODES))


cdef inline void prefetch_numbers(const Shard* shard, uint32_t node) noexcept nogil:
    """This waits for the node's block too."""
    cdef const uint8_t* first = byte_at(shard.numbers, offset_in(load64(block_of(shard, node))))
    prefetch(first)
    prefetch(<const void*>(<size_t>first + 48))


cdef inline uint64_t number_at(const Shard* shard, uint32_t node, int column) noexcept nogil:
    cdef const uint8_t* block = block_of(shard, node)
    cdef uint64_t fields = load64(block), mask = load64(block + block_size(column))
    cdef int earlier, width = width_in(fields, column), position = node % BLOCK_NODES
    cdef size_t bit = 8 * offset_in(fields) + width * count_bits(mask & low_bits(position))
    for earlier in range(column):
        bit += width_in(fields, earlier) * count_bits(load64(block + block_size(earlier)))
    return bits_from(shard.numbers, bit) & low_bits(width) & -((mask >> position) & 1)


cdef inline uint64_t swap_zero_and_one(uint64_t count) noexcept nogil:
    """A count becomes its number, and back. Most counts are 1, and the number 0 takes no room."""
    return count ^ (count < 2)
