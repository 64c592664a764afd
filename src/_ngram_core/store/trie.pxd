# The trie holds the n-grams of all orders as one sorted run of keys, which is cut into shards.
#
# An n-gram's *place* is its shard's number and its node there. A look-up starts from the place of
# the context, so it walks only the last word's bytes. But a frequent context's successors go on
# into later shards, where its key is repeated. A shard's *seams* say which contexts those are.

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from _ngram_core.runtime.bits cimport load_float, publish, published
from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.store.entry cimport HOT_WORDS, Entry, Probe, place_t
from _ngram_core.store.model_bytes cimport ModelBytes
from _ngram_core.store.packed cimport Bytes
from _ngram_core.store.shard cimport Children, Shard, number_at, swap_zero_and_one
from _ngram_core.store.trie_codes cimport code_of


cdef enum:
    # The place of the empty context.
    ROOT_PLACE = 0
    SHARD_SHIFT = 32


# How a shard meets its neighbours, for the contexts of one length.
cdef struct Seam:
    # The node of the context that goes on from the shard before.
    uint32_t entering
    # The node of the context that goes on in the next shard, or MISSING.
    uint32_t leaving
    # The first shard after all those in which that context has successors.
    uint32_t stop


# How a column's numbers become values.
cdef struct Decoding:
    int column
    # Without a codebook, a number is a count or else the bits of a float32.
    bint is_count
    const double* codebook
    uint64_t last_code  # Higher codes are clamped, so that no bytes lead outside the codebook.
    uint32_t codebook_starts[MAX_ORDER + 1]  # For each order.


cdef struct Unigram:
    Entry entry
    place_t place


# A look-up on its way through the bytes of its word.
cdef struct Walk:
    const Shard* shard
    uint64_t code  # What is left of the word's code.
    uint32_t shard_number
    uint32_t node  # The one that it has reached, or NO_CHILD if it has failed.
    Children children  # That node's.
    # Copied from its probe.
    uint32_t position
    uint32_t context_length


@cython.final
cdef class Trie:
    cdef int order
    cdef size_t vocabulary_size
    cdef ModelBytes file

    cdef Bytes stored
    cdef int column_count
    cdef Decoding value, backoff_or_total
    # With format 1, what makes a BuiltShard of a stored one. It is None otherwise.
    cdef object rebuild
    cdef bint is_format_1

    cdef readonly size_t shard_count
    # Shard i lies between ends[i] and ends[i + 1], and has checksums[i + 1].
    cdef const uint64_t* ends
    cdef const uint64_t* checksums
    # Word n of each shard's first n-gram, doubled, plus 1 if more words follow. So they sort as
    # the n-grams do. Row n has an item for each shard.
    cdef uint64_t* first_words

    # For each shard NULL, or from its first use a Shard and then a Seam for each length.
    cdef void** shards
    # The commonest words' places, each from its first use, and until then NULL.
    cdef void** hot_places
    # Whether a longest match has turned out to be a placeholder.
    cdef void* has_placeholders
    # These own what the fields above point to.
    cdef list owners

    cdef int read_first_ngrams(self, bytes keys, const uint64_t[::1] ends) except -1
    cdef object read_shard(self, size_t number, Shard* shard)
    cdef int check_shard(self, size_t number, Shard* shard) except -1 nogil
    cdef void find_seams(self, size_t number, Shard* shard) noexcept nogil
    cdef const Shard* open_shard(self, size_t number) except NULL nogil


cdef void take_bytes(Walk* walks, size_t count) noexcept nogil
cdef int find_ngrams(Trie trie, const Probe* probes, size_t count, place_t* places) except -1 nogil
cdef int find_unigrams(Trie trie, const word_t* words, size_t count, Unigram* found) except -1 nogil
cdef place_t place_of(Trie trie, const word_t* words, int length) except -2 nogil
cdef void prefetch_successors(Trie trie, place_t context) noexcept nogil


cdef inline const Shard* shard_numbered(Trie trie, size_t number) except NULL nogil:
    cdef const Shard* shard = <const Shard*>published(trie.shards + number)
    return shard if shard != NULL else trie.open_shard(number)


cdef inline const Seam* seams_of(const Shard* shard) noexcept nogil:
    return <const Seam*>(shard + 1)


cdef inline place_t place_in(size_t shard_number, uint32_t node) noexcept nogil:
    return (shard_number << SHARD_SHIFT) | node


cdef inline const Shard* shard_at(Trie trie, place_t place) noexcept nogil:
    """For a place that a look-up has found, so that its shard is open."""
    return <const Shard*>trie.shards[place >> SHARD_SHIFT]


cdef inline place_t hot_place(Trie trie, word_t word) noexcept nogil:
    """The place of a word's unigram if that is remembered, and otherwise ROOT_PLACE."""
    return <place_t>published(trie.hot_places + min(word, <word_t>HOT_WORDS))


cdef inline void remember_place(Trie trie, word_t word, place_t place) noexcept nogil:
    if word < HOT_WORDS:
        publish(trie.hot_places + word, <void*>place)


cdef inline int start_walk(Trie trie, const Probe* probe, Walk* walk) except -1 nogil:
    """Find the shard that would hold the n-gram, and the context's node in it."""
    # The place may come from a state, which may hold any bytes.
    cdef size_t half, number = min(probe.context >> SHARD_SHIFT, trie.shard_count - 1)
    cdef const Shard* shard = shard_numbered(trie, number)
    cdef uint32_t node = min(<uint32_t>probe.context, shard.node_count - 1)
    cdef const Seam* seam = seams_of(shard) + probe.slot
    cdef const uint64_t* words = trie.first_words + probe.slot * trie.shard_count
    cdef size_t home = number, count = seam.stop - number
    if node == seam.leaving:
        while count > 1:
            half = count // 2
            number += half & -<size_t>(words[number + half] <= 2 * <uint64_t>probe.word)
            count -= half
        shard = shard_numbered(trie, number)
        node = node if number == home else seams_of(shard)[probe.slot].entering
    walk.shard, walk.shard_number, walk.node, walk.code = shard, number, node, code_of(probe.word)
    walk.position, walk.context_length = probe.position, probe.slot
    return 0


cdef inline double decoded(
    const Decoding* decoding, const Shard* shard, uint32_t node, int order
) noexcept nogil:
    cdef uint64_t number = number_at(shard, node, decoding.column)
    if decoding.codebook != NULL:
        return decoding.codebook[min(number + decoding.codebook_starts[order], decoding.last_code)]
    if decoding.is_count:
        return <place_t>swap_zero_and_one(number)
    return load_float(&number)
