# A literal <s>, scored as KenLM scores it: like any other word of the model's ARPA file.
# Everywhere else it has probability 0.

from libc.math cimport isnan

from _ngram_core.runtime.words cimport BOS, word_t
from _ngram_core.query.ngram.rules cimport to_log10
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.ngram.stepping cimport Context, NgramStepper, depth_of


cdef inline double as_in_arpa(double logprob) noexcept:
    """ARPA files write -99 for the log of zero."""
    return -99 if logprob < -1e8 else logprob


cdef inline int back_off_to_start(
    NgramStepper scorer, listed, const Context* context, double* logprob
) except -1:
    cdef word_t word = BOS
    cdef double value = 0
    cdef int depth = depth_of(context, scorer.order)
    logprob[0] = 0
    while (not scorer.find_successors(context, depth, &word, 1, &value) or isnan(value)) and depth:
        depth -= 1
        logprob[0] += as_in_arpa(context.suffixes[depth].weight)
    if listed is not None:
        value = listed([context.suffixes[i].word for i in reversed(range(depth))])
    logprob[0] += as_in_arpa(value)
    return depth + 1


cdef inline double counting_backoff(NgramStepper scorer, const Context* context) noexcept:
    """The share that add-k leaves to unseen words, which is the context's back-off in ARPA."""
    cdef double added = scorer.counting.k * scorer.counting.vocabulary_size
    cdef int depth = depth_of(context, scorer.order)
    if not depth or context.depth < context.history:
        return 0
    return as_in_arpa(to_log10(added / (context.suffixes[depth - 1].weight + added)))


cdef inline int advance_to_start(
    Scorer scorer, listed, const char* state, char* after, double* logprob
) except -1:
    """Like `scorer.advance` with <s>. `listed` gives an import's number for a context's ids."""
    cdef NgramStepper ngrams = scorer if isinstance(scorer, NgramStepper) else None
    if ngrams is not None and not ngrams.counts:
        scorer.advance(state, BOS, after, logprob)
        return back_off_to_start(ngrams, listed, <const Context*>state, logprob)
    cdef bytes empty = bytes(scorer.state_size)
    scorer.advance(<const char*>empty, BOS, after, logprob)
    logprob[0] = -99
    if ngrams is not None:
        logprob[0] += counting_backoff(ngrams, <const Context*>state)
    return 1
