# What the index and the trie have in common, so that one scorer reads both.

from libc.stdint cimport int64_t

# Where a store keeps an n-gram, or ABSENT. Look-ups that fail return FAILED.
ctypedef int64_t place_t

cdef enum:
    ABSENT = -1
    FAILED = -2
    # Both stores keep this many of the commonest words' entries decoded.
    HOT_WORDS = 16384


# What a store holds for an n-gram.
cdef struct Entry:
    # Its count, or its log10 probability. NaN marks a placeholder, which is listed only because
    # longer n-grams need it.
    double value
    # As a context: how often anything follows it, or its log10 back-off. +0.0 means that it can
    # affect no later word; a context with successors and no back-off has -0.0.
    double backoff_or_total
