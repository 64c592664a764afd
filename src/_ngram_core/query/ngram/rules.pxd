# The scoring rules: the two ways in which stored numbers become a probability.
#
# This is the back-off recursion for one word, unrolled into a sum. Sentences and steps share it.
# It is written once more in Distribution, which applies it to all the words at once.
#
# A caller meets a word's n-grams from the shortest to the longest. It calls `on_match` for each
# that is stored, and `on_context` for each stored context before it tries the word after it.

from libc.float cimport DBL_MIN
from libc.stdint cimport uint64_t

from _ngram_core.runtime.bits cimport load64, load_double


# The stores hold log10 probabilities and back-offs, as an ARPA file does.
cdef struct Backoff:
    # Stupid back-off pays this, in log10, also for leaving a context that is not stored.
    double penalty


# The stores hold counts: add-one, add-k and MLE.
cdef struct Counting:
    # What is added to each count.
    double k
    # V, which leaves out <s>.
    double vocabulary_size
    # c(h) for the empty context.
    double tokens
    # With counts missing, c(h) is stored apart from the count of h.
    bint separate_totals


ctypedef fused rule_t:
    Backoff
    Counting


# One word's score while its n-grams are being found.
cdef struct Partial:
    double value  # Backoff: the log10 probability so far. Counting: the last c(h,w).
    double total  # Counting only: the last c(h).


cdef inline double unseen_share(const Counting* rule, double total) noexcept nogil:
    """kV / (c(h) + kV): what add-k leaves to the uniform distribution, as if backing off to it."""
    cdef double added = rule.k * rule.vocabulary_size
    return added / (total + added)


cdef inline double add_k(const Counting* rule, double count, double total) noexcept nogil:
    """(c(h,w) + k) / (c(h) + kV). Add-one has k = 1; MLE has k = 0, and makes 0/0 zero."""
    return (count + rule.k) / max(total + rule.k * rule.vocabulary_size, DBL_MIN)


cdef inline bint needs_history(const rule_t* rule) noexcept nogil:
    if rule_t is Backoff:
        return rule.penalty != 0
    else:
        return True


cdef inline void on_unigram(const rule_t* rule, Partial* partial, double value) noexcept nogil:
    partial.value = value
    if rule_t is Counting:
        partial.total = rule.tokens


cdef inline void on_context(
    const rule_t* rule, Partial* partial, double backoff_or_total
) noexcept nogil:
    if rule_t is Backoff:
        partial.value += backoff_or_total
    else:
        partial.total = backoff_or_total


cdef inline void on_match(Partial* partial, double value) noexcept nogil:
    partial.value = value


cdef inline double zero_unless(bint condition, double value) noexcept nogil:
    """The value or 0. Compilers would branch on the condition, which cannot be predicted."""
    cdef uint64_t bits = load64(&value) & -<uint64_t>condition
    return load_double(&bits)


cdef inline double score_of(
    const rule_t* rule, const Partial* partial, int history, int context_length, int matched
) noexcept nogil:
    """Back-off gives a log10 and counting a plain probability.

    `history` is how many words come before this one, at most the order less one.
    """
    if rule_t is Backoff:
        if rule.penalty and history > context_length:
            return partial.value + rule.penalty * (history - context_length)
        return partial.value
    else:
        return add_k(
            rule,
            zero_unless(matched > history, partial.value),
            zero_unless(context_length >= history, partial.total),
        )
