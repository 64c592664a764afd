cimport cython
from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.words cimport word_t
from _ngram_core.store.entry cimport FAILED, Entry, place_t
from _ngram_core.store.model_bytes cimport ModelBytes
from _ngram_core.store.trie_column cimport Encoding


@cython.final
cdef class Trie:
    cdef object fetch_shard
    cdef bytes first_keys
    cdef const uint64_t[::1] first_key_starts
    # An OpenShard for each that has been used, and None for the others.
    cdef list shards
    # The commonest words' entries, filled in as they are met. NaN stands for not yet.
    cdef Entry* hot_unigrams
    cdef size_t hot_words
    cdef Encoding value
    cdef Encoding backoff_or_total
    cdef size_t vocabulary_size
    cdef ModelBytes file

    cdef place_t find(self, const word_t* words, int length) except FAILED
    cdef int read_unigram(self, word_t word, Entry* entry) except -1
    cdef double value_at(self, place_t place) noexcept
    cdef double backoff_or_total_at(self, place_t place) noexcept
    cdef list successors(self, const word_t* context, int length)
    cdef Py_ssize_t shard_for(self, const uint8_t* key, size_t length) noexcept
    cdef bytes first_key(self, Py_ssize_t number)
    cdef shard(self, Py_ssize_t number)
