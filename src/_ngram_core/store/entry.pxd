# What the index and the trie have in common, so that one scorer reads both.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from _ngram_core.runtime.words cimport word_t

# Where a store keeps an n-gram, or ABSENT. Look-ups that fail return FAILED.
ctypedef int64_t place_t

cdef enum:
    ABSENT = -1
    FAILED = -2
    # Both stores keep this many of the commonest words' entries decoded.
    HOT_WORDS = 16384
    # The most look-ups at once. It exceeds MAX_ORDER, by which a sentence's windows overlap.
    WINDOW = 256


# What a store holds for an n-gram.
cdef struct Entry:
    # Its count, or its log10 probability. NaN marks a placeholder, which is listed only because
    # longer n-grams need it.
    double value
    # As a context: how often anything follows it, or its log10 back-off. +0.0 means that it can
    # affect no later word; a context with successors and no back-off has -0.0.
    double backoff_or_total


# A look-up under way.
cdef struct Probe:
    uint64_t context  # Index: the hash of the context's words. Trie: the context's place.
    uint32_t slot  # Index: where it keeps the context. Trie: how many words that has.
    word_t word  # The n-gram's last word.
    uint32_t bucket  # Index only: the one to read.
    uint32_t position  # The caller's number for it: of a word in a sentence, or a step in a batch.
