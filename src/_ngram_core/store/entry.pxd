from libc.stdint cimport uint32_t


# What a store holds for an n-gram.
cdef struct Entry:
    # Its count, or its log10 probability. NaN marks a placeholder, which is listed only because
    # longer n-grams need it.
    double value
    # As a context: how often anything follows it, or its log10 back-off. +0.0 means that it can
    # affect no later word; a context with successors and no back-off has -0.0.
    double weight
    # Its place in the index, which the n-grams that extend it use as their key.
    uint32_t slot
