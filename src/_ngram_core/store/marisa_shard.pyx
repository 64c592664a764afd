"""Building one marisa trie. Helper processes run this, so it does without numpy."""

import pickle
import sys

import marisa_trie

cimport cython
from libc.stdint cimport uint32_t


@cython.final
cdef class Keys:
    """Hands marisa the keys that lie end to end in one string."""

    cdef bytes text
    cdef const uint32_t[::1] bounds

    def __init__(self, bytes text not None, bytes bounds not None):
        self.text, self.bounds = text, memoryview(bounds).cast("I")

    def __len__(self):
        return len(self.bounds) - 1

    def __getitem__(self, size_t i):
        if i + 1 >= <size_t>len(self.bounds):
            raise IndexError(i)
        return (<const char*>self.text)[self.bounds[i]:self.bounds[i + 1]]


def build_marisa(bytes text, bytes bounds, size_t stride):
    """Return the trie of the keys between these uint32 bounds, and every so many keys' ids."""
    keys = Keys(text, bounds)
    trie = marisa_trie.BinaryTrie(
        keys,
        num_tries=2,
        binary=True,
        cache_size=marisa_trie.TINY_CACHE,
        order=marisa_trie.LABEL_ORDER,
    )
    return trie.tobytes(), [trie.key_id(keys[i]) for i in range(len(keys))[::stride]]


def serve(answers):
    """Answer the calls on standard input, until it ends or no one listens."""
    try:
        while True:
            pickle.dump(build_marisa(*pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
    except (EOFError, pickle.UnpicklingError, BrokenPipeError):
        pass
