# The two ways in which stored numbers become a probability.
#
# A scorer meets a word's n-grams from the shortest to the longest. It calls `on_unigram`, then for
# each context that is stored `on_context` and, if the word follows that context, `on_match`.
# `history` is the number of words before this one, at most the model's order less one.

from libc.math cimport INFINITY, M_LOG10E, log


cdef struct Backoff:
    char unused


# Add-one, add-k and MLE.
cdef struct Counting:
    double k
    double vocabulary_size
    # c(h) for the empty context.
    double tokens


ctypedef fused rule_t:
    Backoff
    Counting


# Back-off: the log10 probability so far. Counting: c(h,w) and c(h).
cdef struct Tally:
    double value
    double total


cdef inline double add_k(const Counting* rule, double count, double total) noexcept nogil:
    """log10 of (c(h,w) + k) / (c(h) + kV). Add-one has k = 1, and MLE k = 0."""
    if count + rule.k == 0:
        return -INFINITY
    return log((count + rule.k) / (total + rule.k * rule.vocabulary_size)) * M_LOG10E


cdef inline void on_unigram(
    const rule_t* rule, Tally* tally, int history, double value
) noexcept nogil:
    if rule_t is Backoff:
        tally.value = value
    else:
        tally[0] = Tally(0, 0) if history else Tally(value, rule.tokens)


cdef inline bint uses_order(const rule_t* rule, int n, int history) noexcept nogil:
    """Whether the n-grams of this length bear on the word's probability."""
    if rule_t is Backoff:
        return history > 0
    else:
        return history == n - 1


cdef inline void on_context(const rule_t* rule, Tally* tally, double weight) noexcept nogil:
    if rule_t is Backoff:
        tally.value += weight
    else:
        tally.total = weight


cdef inline void on_match(Tally* tally, double value) noexcept nogil:
    tally.value = value


cdef inline double log10_of(const rule_t* rule, const Tally* tally) noexcept nogil:
    if rule_t is Backoff:
        return tally.value
    else:
        return add_k(rule, tally.value, tally.total)
