"""Rebuilding a shard or a marisa vocabulary of format 1 in memory, in the form of format 2.

So one reader serves both formats. docs/format.md has the layouts. These functions raise ValueError
for bytes that 0.3.0 cannot have written.
"""

import struct
from itertools import accumulate, pairwise

import numpy as np

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport lowest_bit
from _ngram_core.runtime.words cimport MISSING
from _ngram_core.store.packed cimport (
    MAX_WIDTH, SPARE_BYTES, Bytes, bits_from, bytes_of, low_bits, packed_at
)
from _ngram_core.store.shard_builder cimport ShardBuilder
from _ngram_core.store.trie_codes cimport MAX_CODE_BYTES, code_length

from _ngram_core.store.linked_marisa import list_keys


cdef enum:
    # A column of gamma codes starts with a uint32 for every so many.
    GAMMA_BLOCK = 64
    # After a context's key, this byte starts a list of its successors, which is not needed.
    DIRECTORY = 0
    # Forged links could spell gigabytes. Real words take about three times their marisa trie.
    LEAST_ROOM = 64 << 20
    MOST_GROWTH = 100


cdef read_column(const uint8_t[::1] column, int width, size_t count):
    """Return the numbers by key id. A `width` of 0 means gamma codes."""
    if len(column) < SPARE_BYTES:
        raise ValueError("a column of the trie is too short")
    cdef Bytes stream = bytes_of(column)
    cdef uint64_t[::1] numbers = np.empty(count, np.uint64)
    cdef size_t i, bit = 32 * ((count + GAMMA_BLOCK - 1) // GAMMA_BLOCK)
    cdef int zeros
    for i in range(count):
        if width:
            numbers[i] = packed_at(stream, i, width)
            continue
        # The code of n is k zeros, a one, and the low k bits of n + 1.
        zeros = lowest_bit(bits_from(stream, bit) | (1ULL << MAX_WIDTH))
        numbers[i] = low_bits(zeros) + (bits_from(stream, bit + zeros + 1) & low_bits(zeros))
        bit += 2 * zeros + 1
    return numbers.base


def rebuild_shard(const uint8_t[::1] stored not None, int order, list widths not None):
    """Return a BuiltShard. `widths` are the columns' `bits`."""
    sizes = struct.Struct(f"<{1 + len(widths)}Q")
    whole = bytes(stored)
    bounds = accumulate(sizes.unpack_from(whole), initial=sizes.size)
    marisa, *pieces = [whole[start:stop] for start, stop in pairwise(bounds)]
    cdef const uint8_t[::1] text
    cdef const uint32_t[::1] ends, ids
    text, ends, ids = list_keys(marisa, order * MAX_CODE_BYTES, MISSING)
    cdef ShardBuilder builder = ShardBuilder()
    cdef size_t i, at
    cdef int words
    for i in range(<size_t>len(ids)):
        at, words = ends[i], 0
        while at < ends[i + 1] and text[at] != DIRECTORY and words < order:
            at += code_length(text[at])
            words += 1
        if words and at == ends[i + 1]:
            builder.add(&text[ends[i]], at - ends[i], words, ids[i])
    columns = [read_column(piece, width, len(ids)) for piece, width in zip(pieces, widths)]
    return builder.build([([numbers] * order, False) for numbers in columns])


def read_spellings(const uint8_t[::1] stored not None, size_t size, size_t id_width):
    """Return the words by id, as their text and their offsets in it."""
    whole = bytes(stored)
    cdef const uint8_t[::1] key_text
    cdef const uint32_t[::1] ends, key_ids
    marisa = whole[(2 * size * id_width + 7) // 8 * 8:]
    most = min(LEAST_ROOM + MOST_GROWTH * len(marisa), MISSING - 1)
    key_text, ends, key_ids = list_keys(marisa, most + 1, most)
    if <size_t>len(key_ids) != size:
        raise ValueError("its header miscounts the words")
    cdef Bytes word_ids = bytes_of(whole)
    cdef uint32_t[::1] words = np.empty(size, np.uint32)
    cdef size_t i
    for i in range(size):
        words[i] = packed_at(word_ids, key_ids[i], 8 * id_width)
    if words.base.max() >= size or not np.bincount(words, minlength=size).all():
        raise ValueError("its words do not have an id each")
    lengths = np.zeros(size + 1, np.uint32)
    lengths[1:][words] = np.diff(ends)
    cdef uint32_t[::1] offsets = np.cumsum(lengths, dtype=np.uint32)
    cdef uint8_t[::1] text = np.empty(len(key_text), np.uint8)
    for i in range(size):
        if ends[i] < ends[i + 1]:
            memcpy(&text[offsets[words[i]]], &key_text[ends[i]], ends[i + 1] - ends[i])
    return text.base, offsets.base
