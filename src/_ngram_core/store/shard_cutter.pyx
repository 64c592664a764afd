"""Cutting the n-gram table into shards."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from _ngram_core.runtime.column cimport column_of
from _ngram_core.runtime.words cimport MAX_ORDER, word_t
from _ngram_core.store.shard_builder cimport ShardBuilder
from _ngram_core.store.trie_codes cimport MAX_KEY_BYTES, put_word


# How far the walk has come in one order. `words` and `starts` are that Level's.
cdef struct Progress:
    const word_t* words
    const uint32_t* starts
    # The next row to visit, and the end of the current context's rows.
    size_t row
    size_t stop
    # The length of the current context's key.
    size_t context_bytes


@cython.final
cdef class ShardCutter:
    """Walks a table depth first, which is the byte order of the keys."""

    cdef Progress levels[MAX_ORDER + 2]
    cdef uint8_t key[MAX_KEY_BYTES]
    # The order of the next n-gram, or 0 after the last.
    cdef int depth
    cdef int order
    cdef tuple owners

    def __init__(self, list words, list starts):
        self.owners = words, starts
        self.order = len(words)
        for n in range(1, self.order + 1):
            self.levels[n].words = <const word_t*>column_of(words[n - 1]).data
            self.levels[n].starts = <const uint32_t*>column_of(starts[n - 1]).data
        self.levels[1].stop = len(words[0])
        self.depth = 1

    def cut(self, size_t ngrams):
        """Return the next so many n-grams, or None after the last."""
        cdef ShardBuilder shard = ShardBuilder()
        with nogil:
            while self.depth and shard.ngram_count < ngrams:
                self.visit(shard)
        return shard if shard.ngram_count else None

    cdef int visit(self, ShardBuilder shard) except -1 nogil:
        cdef Progress* level = self.levels + self.depth
        cdef Progress* longer = level + 1
        cdef size_t length = level.context_bytes
        length += put_word(self.key + length, level.words[level.row])
        shard.add(self.key, length, self.depth, level.row)
        level.row += 1
        if self.depth < self.order:
            longer.stop = longer.starts[level.row]
            longer.context_bytes = length
            self.depth += 1
        while self.depth and self.levels[self.depth].row == self.levels[self.depth].stop:
            self.depth -= 1
        return 0
