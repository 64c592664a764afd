"""Listing what the trie holds: a context's successors, or all of a shard's n-grams."""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free

from _ngram_core.runtime.buffer cimport Buffer, push
from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.entry cimport place_t
from _ngram_core.store.model_bytes cimport check_unchanged, report_damage
from _ngram_core.store.shard cimport NO_CHILD, ROOT, Children, Shard, child_with_label, children_of
from _ngram_core.store.trie cimport (
    SHARD_SHIFT, Decoding, Seam, Trie, decoded, seams_of, shard_numbered
)
from _ngram_core.store.trie_codes cimport MAX_CODE_BYTES, code_length, get_word


# An n-gram that a listing has met.
cdef struct Listed:
    word_t word  # its last
    uint32_t node
    uint32_t order


# A walk, depth first, through part of a shard.
cdef struct Listing:
    const Shard* shard
    int last_order  # It goes no deeper than the n-grams of this order.
    # A forged shard can lead to a node twice. A sound one has no more visits than nodes.
    size_t visits_left
    Buffer found  # of Listed


cdef int list_below(
    Listing* listing, uint32_t node, int order, uint8_t* code, int length
) except -1 nogil:
    """List what follows a node, which is `length` bytes into the `code` of word number `order`.

    Return whether that part of the shard is sound.
    """
    cdef Children children = children_of(listing.shard, node)
    cdef uint8_t next_code[MAX_CODE_BYTES]
    cdef uint32_t child
    if children.count > listing.visits_left:
        return False
    listing.visits_left -= children.count
    for child in range(children.first, children.first + children.count):
        code[length] = listing.shard.labels[child]
        if length + 1 < code_length(code[0]):
            if not list_below(listing, child, order, code, length + 1):
                return False
            continue
        (<Listed*>push(&listing.found, sizeof(Listed)))[0] = Listed(get_word(code), child, order)
        if order < listing.last_order and not list_below(listing, child, order + 1, next_code, 0):
            return False
    return True


cdef Py_ssize_t list_ngrams(
    Trie trie, Listing* listing, const Shard* shard, uint32_t context, int length
) except -1 nogil:
    """Replace what is `found` with the n-grams that extend a context, and return their number."""
    cdef uint8_t code[MAX_CODE_BYTES]
    listing.shard, listing.visits_left, listing.found.size = shard, shard.node_count, 0
    cdef bint is_sound = list_below(listing, context, length + 1, code, 0)
    cdef size_t i, count = listing.found.size // sizeof(Listed)
    for i in range(count):
        is_sound &= (<const Listed*>listing.found.data)[i].word < trie.vocabulary_size
    if not is_sound:
        report_damage(<void*>trie.file)
    return count


cdef int list_successors(
    Trie trie, place_t context, int length, Buffer* words, Buffer* values
) except -1 nogil:
    """Add the ids, ascending, of the words that follow a context of `length` words.

    Unless `values` is NULL, it gets each n-gram's value. The place must be one that was found.
    """
    cdef size_t number, home = context >> SHARD_SHIFT
    cdef const Shard* shard = shard_numbered(trie, home)
    cdef uint32_t node = <uint32_t>context
    cdef Seam seam = seams_of(shard)[length]
    cdef Listing listing = Listing(NULL, length + 1, 0, Buffer(NULL, 0, 0))
    cdef const Listed* listed
    cdef long long previous = -1
    cdef Py_ssize_t i
    try:
        for number in range(home, seam.stop if node == seam.leaving else home + 1):
            if number != home:
                shard = shard_numbered(trie, number)
                node = seams_of(shard)[length].entering
            for i in range(list_ngrams(trie, &listing, shard, node, length)):
                listed = <const Listed*>listing.found.data + i
                # A shard repeats the last successor of the one before, if that goes on in it.
                if listed.word <= previous:
                    continue
                previous = (<word_t*>push(words, sizeof(word_t)))[0] = listed.word
                if values != NULL:
                    (<double*>push(values, sizeof(double)))[0] = decoded(
                        &trie.value, shard, listed.node, length + 1
                    )
    finally:
        free(listing.found.data)
    return check_unchanged(trie.file)


cdef column_of(const Decoding* decoding, const Shard* shard, const Listed* rows, size_t count):
    cdef double[::1] column = np.empty(count)
    cdef size_t i
    with nogil:
        for i in range(count):
            column[i] = decoded(decoding, shard, rows[i].node, rows[i].order)
    return column.base


def shard_entries(Trie trie not None, size_t number):
    """Return a shard's n-grams depth first: their orders, last words and two numbers."""
    cdef Shard shard
    cdef Listing listing = Listing(NULL, trie.order, 0, Buffer(NULL, 0, 0))
    cdef size_t count, repeated = 0
    if number >= trie.shard_count:
        raise IndexError(number)
    # Whoever lists a shard reads it once, and must not end up holding them all. So it is not kept.
    owner = trie.read_shard(number, &shard)
    # The contexts of its first n-gram belong to earlier shards.
    while trie.first_words[repeated * trie.shard_count + number] % 2:
        repeated += 1
    try:
        with nogil:
            count = list_ngrams(trie, &listing, &shard, ROOT, 0)
        if count <= repeated:
            report_damage(<void*>trie.file)
        count -= repeated
        rows = <const Listed*>listing.found.data + repeated
        words, _, orders = np.array(<uint32_t[:count, :3]><uint32_t*>rows).T
        values = column_of(&trie.value, &shard, rows, count)
        others = column_of(&trie.backoff_or_total, &shard, rows, count)
    finally:
        free(listing.found.data)
    del owner
    check_unchanged(trie.file)
    return [orders, words, values, others]


def key_id(Trie trie not None, size_t number, bytes key not None):
    """Return the id that marisa gives a key of a shard, or None if the shard lacks that key."""
    if number >= trie.shard_count:
        raise IndexError(number)
    cdef const Shard* shard = shard_numbered(trie, number)
    cdef uint32_t node = ROOT
    cdef uint8_t label
    for label in key:
        node = child_with_label(shard, children_of(shard, node), label)
        if node == NO_CHILD:
            break
    return None if node == NO_CHILD else node - 1
