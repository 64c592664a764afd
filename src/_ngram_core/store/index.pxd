# The index finds an n-gram in about one memory read. Each order has its own section of buckets.
#
# An n-gram's bucket depends on its word ids alone, so it can be prefetched. Its key is its
# context's slot and the upper bits of its last word. Given the context, no two words with the same
# upper bits share a bucket, so a matching key in the right bucket proves the whole n-gram.
#
# A slot numbers an order's entries without gaps: bucket * capacity + entry. A place says the same
# in a form that is quicker to take apart: (bucket << ENTRY_BITS) + entry.

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport (
    equal_keys, load16, load_double, load_float, lowest_bit, prefetch
)
from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.buckets cimport (
    PAYLOAD, Bucket, Buckets, HashTable, checked_bucket, may_have_overflowed, scaled_hash
)
from _ngram_core.store.entry cimport ABSENT, FAILED, Entry, place_t
from _ngram_core.store.model_bytes cimport ModelBytes


cdef enum:
    # Not a place: the n-gram may be in an overflow table, where `find_overflowed` looks.
    OVERFLOWED = -3
    KEY_BYTES = 4
    ENTRY_BITS = 4
    ENTRY_MASK = 15
    # A word id is scrambled by a shift and a multiplication, which can both be undone.
    SCRAMBLE_SHIFT = 11


cdef extern from *:
    # An odd multiplier and its inverse modulo 2^32. An enum cannot hold the first.
    const uint32_t SCRAMBLE "0x9E3779B1U"
    const uint32_t UNSCRAMBLE "0x0E8B2F51U"


# One number for each entry of a bucket: a float32, a float64, or a code of 0 to 2 bytes.
cdef struct Field:
    uint32_t offset  # Where the first entry's number lies in the bucket.
    uint32_t width  # In bytes.
    uint32_t code_mask  # Cuts a two-byte read down to `width`.
    uint32_t last_code  # Higher codes are clamped, so that no bytes lead outside the codebook.
    const double* codebook


# The n-grams of one order.
cdef struct Level:
    Buckets buckets
    HashTable main_table  # A copy of buckets.tables[0], in which nearly all look-ups end.
    uint32_t capacity  # Entries in a bucket.
    uint32_t entry_mask  # One bit for each of them.
    uint32_t context_slots  # How many slots the order below has.
    # The two numbers of an Entry.
    Field value
    Field backoff_or_total
    # A byte for each slot, which tells where the n-gram's suffix is. Without them `data` is NULL.
    Buckets suffix_links


@cython.final
cdef class Index:
    # levels[n] holds the n-grams. Unigrams are not hashed: they lie in order of id.
    cdef Level* levels
    cdef Entry* hot_unigrams
    cdef int order
    # Whether every order from 3 on has suffix links, and there is such an order.
    cdef bint has_links
    cdef list owners
    cdef ModelBytes file


cdef int read_unigram(const Level* level, word_t word, Entry* entry) except -1 nogil
cdef int read_unigrams(const Level* level, word_t first, word_t stop, Entry* out) except -1 nogil
cdef place_t find_overflowed(
    const Level* level, uint64_t context_hash, uint32_t context_slot, word_t word
) except FAILED nogil


cdef inline uint32_t unigram_bucket(const Level* level, word_t word) noexcept nogil:
    # The capacity of a bucket of unigrams is a power of two.
    return word >> lowest_bit(level.capacity)


cdef inline uint32_t bucket_for(
    const HashTable* table, uint64_t context_hash, word_t word
) noexcept nogil:
    # For any given upper bits of the word, this permutes the lower ones.
    cdef uint32_t spread = ((word ^ (word >> SCRAMBLE_SHIFT)) * SCRAMBLE) & ((1U << table.bits) - 1)
    cdef uint32_t bucket = scaled_hash(table, context_hash) + spread
    return bucket - table.size if bucket >= table.size else bucket


cdef inline word_t word_for(
    const HashTable* table, uint64_t context_hash, uint32_t bucket, uint32_t upper_bits
) noexcept nogil:
    """Undo `bucket_for`."""
    cdef uint32_t base = scaled_hash(table, context_hash), mask = (1U << table.bits) - 1
    cdef uint32_t shifted = (bucket - base + (table.size if bucket < base else 0)) * UNSCRAMBLE
    cdef word_t _, word = upper_bits << table.bits
    # Each round recovers SCRAMBLE_SHIFT more bits, from the top down.
    for _ in range(3):
        word = (word & ~mask) | ((shifted ^ (word >> SCRAMBLE_SHIFT)) & mask)
    return word


cdef inline uint32_t key_for(
    const HashTable* table, uint32_t context_slots, uint32_t context_slot, word_t word
) noexcept nogil:
    # 0 is the key of an empty entry.
    return (word >> table.bits) * context_slots + context_slot + 1


cdef inline place_t find_in_bucket(
    const Level* level, const Bucket* bucket, uint32_t number, uint32_t key
) noexcept nogil:
    """Return the key's place, or ABSENT, which has every bit set. There is no branch to miss."""
    cdef uint32_t matches = equal_keys(bucket, key) & level.entry_mask
    # The extra bit keeps `lowest_bit` defined when nothing matches.
    cdef place_t place = (<place_t>number << ENTRY_BITS) + lowest_bit(matches | (1 << 16))
    return place | -<place_t>(matches == 0)


cdef inline place_t find_at_home(
    const Level* level, uint32_t home, uint64_t context_hash, uint32_t context_slot, word_t word
) except FAILED nogil:
    """Look in `home`, the n-gram's bucket in the main table."""
    cdef const Bucket* bucket = checked_bucket(&level.buckets, home)
    cdef const HashTable* overflow
    cdef place_t place = find_in_bucket(
        level, bucket, home, key_for(&level.main_table, level.context_slots, context_slot, word)
    )
    # The sign bit says that it is absent. One branch tests both conditions.
    if may_have_overflowed(bucket, context_slot + word) & (<uint64_t>place >> 63):
        overflow = level.buckets.tables + (level.buckets.table_count > 1)
        prefetch(level.buckets.data + overflow.first + bucket_for(overflow, context_hash, word))
        return OVERFLOWED
    return place


cdef inline uint32_t slot_at(const Level* level, place_t place) noexcept nogil:
    return (place >> ENTRY_BITS) * level.capacity + (place & ENTRY_MASK)


cdef inline void prefetch_link(const Level* level, uint32_t slot) noexcept nogil:
    prefetch(<const void*>(<size_t>level.suffix_links.data + slot // PAYLOAD * sizeof(Bucket)))


cdef inline place_t suffix_place(
    const Level* level, uint32_t slot, uint64_t hash, word_t word
) except FAILED nogil:
    """Where an n-gram's suffix is, given the hash of the suffix's context and its last word.

    Those tell its bucket in each table. So a link need only name the table and the entry.
    """
    cdef const Level* below = level - 1
    cdef const Bucket* links = checked_bucket(&level.suffix_links, slot // PAYLOAD)
    cdef uint32_t link = links.payload[slot % PAYLOAD]
    cdef uint32_t number = min(link >> ENTRY_BITS, <uint32_t>below.buckets.table_count - 1)
    cdef const HashTable* table = below.buckets.tables + number
    cdef place_t bucket = table.first + bucket_for(table, hash, word)
    return (bucket << ENTRY_BITS) + min(link & ENTRY_MASK, below.capacity - 1)


cdef inline double read_field(
    const Field* field, const Bucket* bucket, uint32_t entry
) noexcept nogil:
    cdef const uint8_t* start = <const uint8_t*>bucket + field.offset
    if field.width == 4:
        return load_float(start + 4 * entry)
    if field.width == 8:
        return load_double(start + 8 * entry)
    return field.codebook[
        min(load16(start + entry * field.width) & field.code_mask, field.last_code)
    ]
