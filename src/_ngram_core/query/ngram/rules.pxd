# The two ways in which stored numbers become a probability.
#
# A scorer meets a word's n-grams from the shortest to the longest. It calls `on_match` for each
# that is stored, and `on_context` for each stored context before it tries the word after it.

from libc.float cimport DBL_MIN
from libc.math cimport M_LOG10E, log
from libc.stdint cimport uint64_t

from _ngram_core.runtime.bits cimport load64, load_double


cdef struct Backoff:
    # Stupid back-off pays this, in log10, also for leaving a context that is not stored.
    double penalty


# Add-one, add-k and MLE.
cdef struct Counting:
    double k
    double vocabulary_size
    # c(h) for the empty context.
    double tokens
    # With counts missing, c(h) is stored apart from the count of h.
    bint separate_totals


ctypedef fused rule_t:
    Backoff
    Counting


# Back-off: the log10 probability so far. Counting: the last c(h,w) and c(h) that were met.
cdef struct Tally:
    double value
    double total


cdef inline double add_k(const Counting* rule, double count, double total) noexcept nogil:
    """(c(h,w) + k) / (c(h) + kV). Add-one has k = 1; MLE has k = 0, and makes 0/0 zero."""
    return (count + rule.k) / max(total + rule.k * rule.vocabulary_size, DBL_MIN)


cdef inline double to_log10(double probability) noexcept nogil:
    # Several times quicker than log10, and as good to the last digit or two.
    return log(probability) * M_LOG10E


cdef inline bint needs_history(const rule_t* rule) noexcept nogil:
    if rule_t is Backoff:
        return rule.penalty != 0
    else:
        return True


cdef inline void on_unigram(const rule_t* rule, Tally* tally, double value) noexcept nogil:
    tally.value = value
    if rule_t is Counting:
        tally.total = rule.tokens


cdef inline void on_context(const rule_t* rule, Tally* tally, double weight) noexcept nogil:
    if rule_t is Backoff:
        tally.value += weight
    else:
        tally.total = weight


cdef inline void on_match(Tally* tally, double value) noexcept nogil:
    tally.value = value


cdef inline double kept_if(bint condition, double value) noexcept nogil:
    # Compilers would branch on it, and it cannot be predicted.
    cdef uint64_t bits = load64(&value) & -<uint64_t>condition
    return load_double(&bits)


cdef inline double score_of(
    const rule_t* rule, const Tally* tally, int history, int context_length, int matched
) noexcept nogil:
    """Back-off gives a log10 and counting a plain probability.

    `history` is how many words come before this one, at most the order less one.
    """
    if rule_t is Backoff:
        if rule.penalty and history > context_length:
            return tally.value + rule.penalty * (history - context_length)
        return tally.value
    else:
        return add_k(
            rule,
            kept_if(matched > history, tally.value),
            kept_if(context_length >= history, tally.total),
        )
