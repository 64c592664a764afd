"""Building one marisa trie. Helper processes run this, so it does without numpy."""

import pickle
import sys

import marisa_trie

from libc.stdint cimport uint8_t, uint16_t

from _ngram_core.store.trie_codes cimport MAX_KEY_BYTES


def keys_of(const uint16_t[::1] depths, const uint8_t[::1] labels):
    cdef uint8_t key[MAX_KEY_BYTES]
    cdef Py_ssize_t i
    for i in range(len(depths)):
        key[depths[i] - 1] = labels[i]
        yield key[:depths[i]]


def build_marisa(bytes depths not None, bytes labels not None):
    """Return the bytes of a trie in which every node is a key. The nodes come depth first."""
    return marisa_trie.BinaryTrie(
        keys_of(memoryview(depths).cast("H"), labels),
        num_tries=1,
        binary=True,
        cache_size=marisa_trie.TINY_CACHE,
        order=marisa_trie.LABEL_ORDER,
    ).tobytes()


def serve(answers):
    """Answer the calls on standard input, until it ends or no one listens."""
    try:
        while True:
            pickle.dump(build_marisa(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
    except (EOFError, pickle.UnpicklingError, BrokenPipeError):
        pass
