"""Cutting the n-gram table into the keys and columns of marisa shards."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from _ngram_core.runtime.buffer cimport Buffer, append, push
from _ngram_core.runtime.column cimport Column, bits_at, column_of
from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.store.trie_codes cimport DIRECTORY, MAX_CODE_BYTES, put_word


# How far the walk has come in one order. `words` and `starts` are that Level's.
cdef struct Cursor:
    const word_t* words
    const uint32_t* starts
    # The next row to visit, and the end of the current context's rows.
    size_t row
    size_t stop
    # The length of the current context's key.
    size_t context_bytes


cdef struct KeyInfo:
    # Where the key ends in the shard's text, and its n-gram's row in its Level.
    size_t end
    uint32_t row
    # 0 for a directory.
    uint32_t order
    # The length of what it shares with the key before.
    uint32_t shared


@cython.final
cdef class Shard:
    """A run of keys in byte order."""

    cdef Buffer text
    cdef Buffer infos
    cdef size_t size
    cdef public object key_ids
    cdef readonly bytes first_key

    def __dealloc__(self):
        free(self.text.data)
        free(self.infos.data)

    def __len__(self):
        return self.size

    def keys(self):
        """Return the keys end to end, and their bounds as uint32."""
        cdef uint32_t[::1] bounds = np.zeros(self.size + 1, np.uint32)
        cdef size_t i
        for i in range(self.size):
            bounds[i + 1] = self.info(i).end
        return self.text.data[:self.text.size], bounds.base.tobytes()

    cdef inline KeyInfo* info(self, size_t i) noexcept nogil:
        return <KeyInfo*>self.infos.data + i

    cdef inline size_t start(self, size_t i) noexcept nogil:
        return self.info(i - 1).end if i else 0

    cdef int finish_key(self, uint32_t order, uint32_t row, uint32_t shared) except -1 nogil:
        (<KeyInfo*>push(&self.infos, sizeof(KeyInfo)))[0] = KeyInfo(
            self.text.size, row, order, shared if self.size else 0
        )
        self.size += 1
        return 0

    def number_keys(self):
        """Work out the ids that marisa will give, which is far quicker than asking for each.

        In label order it numbers keys breadth first in a path-compressed trie. A key's depth is
        the number of inner nodes above it, and each inner node spans a run of keys.
        """
        cdef int32_t[::1] depths = np.zeros(self.size + 1, np.int32)
        cdef uint32_t[:, ::1] open_nodes = np.zeros((self.size + 1, 2), np.uint32)
        cdef uint32_t[::1] next_id = np.zeros(self.size + 2, np.uint32)
        cdef uint32_t[::1] key_ids = np.empty(self.size, np.uint32)
        cdef size_t i, first, top = 0
        cdef uint32_t shared, total = 0
        cdef int32_t depth = 0
        with nogil:
            for i in range(1, self.size + 1):
                shared = self.info(i).shared if i < self.size else 0
                first = i - 1
                while open_nodes[top, 0] > shared:
                    first = open_nodes[top, 1]
                    depths[first] += 1
                    depths[i] -= 1
                    top -= 1
                if open_nodes[top, 0] < shared:
                    top += 1
                    open_nodes[top, 0], open_nodes[top, 1] = shared, first
            for i in range(self.size):
                depth += depths[i]
                # A key that the next one extends is itself one of the nodes just counted.
                depths[i] = depth - (
                    i + 1 < self.size
                    and self.info(i + 1).shared == self.info(i).end - self.start(i)
                )
                next_id[depths[i]] += 1
            for i in range(self.size + 2):
                next_id[i], total = total, total + next_id[i]
            for i in range(self.size):
                key_ids[i] = next_id[depths[i]]
                next_id[depths[i]] += 1
        self.key_ids = np.asarray(key_ids)

    def column(self, list arrays):
        """Return the raw bits of one array for each order, by key id. None stands for zeros."""
        cdef Column columns[MAX_ORDER + 1]
        cdef const uint32_t[::1] key_ids = self.key_ids
        cdef uint64_t[::1] bits = np.empty(self.size, np.uint64)
        cdef size_t i
        for i, array in enumerate([None, *arrays]):
            columns[i] = column_of(array)
        with nogil:
            for i in range(self.size):
                bits[key_ids[i]] = bits_at(columns[self.info(i).order], self.info(i).row)
        return np.asarray(bits)


@cython.final
cdef class ShardCutter:
    """Cuts a table into shards, walking it depth first, which is the byte order of the keys.

    Marisa can list only whole subtrees. So a context gets a directory of its successors if it has
    at least `directory_from` descendants and they outnumber the successors two to one.
    """

    cdef Cursor cursors[MAX_ORDER + 2]
    cdef uint8_t key[MAX_ORDER * MAX_CODE_BYTES]
    cdef size_t key_length
    cdef int depth, order
    cdef size_t directory_from
    cdef tuple owners

    def __init__(self, list words, list starts, size_t directory_from):
        self.owners = words, starts
        self.order = len(words)
        self.directory_from = directory_from
        for n in range(1, self.order + 1):
            self.cursors[n].words = <const word_t*>column_of(words[n - 1]).data
            self.cursors[n].starts = <const uint32_t*>column_of(starts[n - 1]).data
        self.cursors[1].stop = len(words[0])
        self.depth = 1

    def cut(self, size_t keys):
        """Return the next shard, or None after the last. A directory stays with its context."""
        cdef Shard shard = Shard()
        with nogil:
            while self.depth and shard.size < keys:
                self.visit(shard)
        if not shard.size:
            return None
        shard.first_key = shard.text.data[:shard.info(0).end]
        return shard

    cdef int visit(self, Shard shard) except -1 nogil:
        cdef Cursor* cursor = self.cursors + self.depth
        cdef Cursor* below = cursor + 1
        cdef uint8_t code[MAX_CODE_BYTES]
        cdef size_t row = cursor.row, shared = cursor.context_bytes
        cdef size_t length = put_word(code, cursor.words[row])
        while shared < self.key_length and self.key[shared] == code[shared - cursor.context_bytes]:
            shared += 1
        memcpy(self.key + cursor.context_bytes, code, sizeof(code))
        self.key_length = cursor.context_bytes + length
        append(&shard.text, self.key, self.key_length)
        shard.finish_key(self.depth, row, shared)
        cursor.row += 1
        if self.depth < self.order:
            below.stop = below.starts[row + 1]
            below.context_bytes = self.key_length
            self.depth += 1
            if self.wants_directory(below.row, below.stop):
                self.add_directory(shard, below)
        while self.depth and self.cursors[self.depth].row == self.cursors[self.depth].stop:
            self.depth -= 1
        return 0

    cdef inline bint wants_directory(self, size_t first, size_t stop) noexcept nogil:
        cdef size_t successors = stop - first, descendants = successors
        cdef int n
        for n in range(self.depth + 1, self.order + 1):
            first, stop = self.cursors[n].starts[first], self.cursors[n].starts[stop]
            descendants += stop - first
        return descendants >= self.directory_from and descendants >= 2 * successors

    cdef int add_directory(self, Shard shard, const Cursor* successors) except -1 nogil:
        cdef uint8_t byte = DIRECTORY
        cdef word_t gap, previous = 0
        cdef size_t row
        append(&shard.text, self.key, self.key_length)
        append(&shard.text, &byte, 1)
        for row in range(successors.row, successors.stop):
            gap = successors.words[row] - previous
            previous = successors.words[row]
            while True:
                byte = (gap & 0x7F) | ((gap > 0x7F) << 7)
                append(&shard.text, &byte, 1)
                gap >>= 7
                if not gap:
                    break
        return shard.finish_key(0, 0, self.key_length)
