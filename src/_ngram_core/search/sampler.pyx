"""Drawing sentences from the distribution that the scorer reports.

This is rejection sampling. A plain draw picks one distribution of the back-off chain by its mass
and a word in it by bisection, and starts again if a longer context lists that word. That is exact,
whether or not the model sums to 1, and takes no pass over the vocabulary.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, M_LN10, NAN, ceil, exp, isnan, log, log1p
from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from _ngram_core.runtime.buffer cimport Buffer, append
from _ngram_core.runtime.words cimport EOS, UNK, word_t
from _ngram_core.query.distribution cimport (
    Distribution,
    Ranking,
    first_above,
    next_ranked,
    start_ranking,
)
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.store.vocabulary cimport Vocabulary

from _ngram_core.runtime.errors import UnsupportedError


cdef enum:
    MAX_REJECTIONS = 200
    MAX_RESTARTS = 1000
    # A draw that was rejected, or found nothing possible.
    NO_WORD = -2

# Below this `top_p`, rejection would throw most draws away.
cdef double LEAST_REJECTING_P = 0.05
# The natural log of how far the proposal's mass may exceed the true one before that is inexact.
cdef double MOST_HIDDEN = 12

# The constants of the SplitMix64 generator.
cdef uint64_t INCREMENT = 0x9E3779B97F4A7C15ULL
cdef uint64_t FIRST_MIX = 0xBF58476D1CE4E5B9ULL, SECOND_MIX = 0x94D049BB133111EBULL


cdef inline double log_add(double a, double b) noexcept:
    if a == -INFINITY or b == -INFINITY:
        return max(a, b)
    return max(a, b) + log1p(exp(min(a, b) - max(a, b)))


@cython.final
cdef class Sampler:
    """Draws the continuations of prompts from any scorer.

    `top_k` is 0 and `top_p` 1 for no limit. A mass is a probability after the temperature, and its
    logs are natural.
    """

    cdef Scorer scorer
    cdef Vocabulary vocabulary
    cdef uint64_t random_state
    cdef double temperature, top_p
    cdef size_t top_k
    # `with_unknown` is for the draw in hand; in a component, <unk> also stands for real words.
    cdef bint with_unknown, may_draw_unknown
    cdef Buffer shortlist, shortlist_mass

    def __init__(
        self,
        Scorer scorer not None,
        Vocabulary vocabulary not None,
        *,
        uint64_t seed,
        double temperature,
        size_t top_k,
        double top_p,
        bint with_unknown,
    ):
        self.scorer = scorer
        self.vocabulary = vocabulary
        self.random_state = seed
        self.temperature = temperature
        self.top_k = top_k
        self.top_p = top_p
        self.may_draw_unknown = with_unknown

    def __dealloc__(self):
        free(self.shortlist.data)
        free(self.shortlist_mass.data)

    def complete(self, const word_t[::1] prompt, size_t max_length):
        """Return the words of one continuation, without `</s>`."""
        cdef bytes start = self.scorer.state_after(prompt)
        cdef bytearray state, after = bytearray(start)
        cdef long long word = EOS
        cdef double logprob
        cdef list words
        for _ in range(MAX_RESTARTS):
            state, words = bytearray(start), []
            while <size_t>len(words) < max_length:
                PyErr_CheckSignals()
                word = self.draw_after(<char*>state)
                if word == EOS or word == NO_WORD:
                    break
                words.append(self.vocabulary.spelling(word).decode())
                self.scorer.advance(<char*>state, word, <char*>after, &logprob)
                state, after = after, state
            # Without smoothing, a sentence can reach a context that only <unk> follows.
            if word != NO_WORD:
                return words
        raise UnsupportedError(
            "this model gives probability 0 to every way of going on from the prompt; "
            "use a prompt that occurs in its training text, or a smoothed model"
        )

    cdef double random(self) noexcept:
        """SplitMix64, as a number in [0, 1)."""
        self.random_state += INCREMENT
        cdef uint64_t bits = self.random_state
        bits = (bits ^ (bits >> 30)) * FIRST_MIX
        bits = (bits ^ (bits >> 27)) * SECOND_MIX
        return ((bits ^ (bits >> 31)) >> 11) / <double>(1ULL << 53)

    cdef inline double log_mass(self, word_t word, double logprob) noexcept:
        if word == UNK and not self.with_unknown:
            return -INFINITY
        return logprob * (M_LN10 / self.temperature)

    cdef inline double log_backoff(self, Distribution listed) noexcept:
        return listed.backoff * (M_LN10 / self.temperature)

    cdef void accumulate(self, Distribution listed) noexcept:
        """Fill in the sampler's fields all along a back-off chain."""
        cdef double largest = -INFINITY, total = 0, lower = -INFINITY, own = -INFINITY
        cdef double log_mass, mass = 0, previous = NAN
        cdef size_t i
        if listed.shorter is not None:
            self.accumulate(listed.shorter)
            lower = self.log_backoff(listed) + listed.shorter.log_proposal
        if listed.temperature == self.temperature and listed.with_unknown == self.with_unknown:
            return
        for i in range(listed.size):
            largest = max(largest, self.log_mass(listed.words[i], listed.logprobs[i]))
        if largest > -INFINITY:
            for i in range(listed.size):
                # Rare words lie side by side, and many of them are equally likely.
                log_mass = self.log_mass(listed.words[i], listed.logprobs[i])
                if log_mass != previous:
                    mass, previous = exp(log_mass - largest), log_mass
                total += mass
                listed.cumulative[i] = total
            own = largest + log(total)
        listed.log_proposal = log_add(own, lower)
        listed.own_share = exp(own - listed.log_proposal) if own > -INFINITY else 0
        listed.log_total = NAN
        listed.temperature = self.temperature
        listed.with_unknown = self.with_unknown

    cdef double log_total(self, Distribution listed) noexcept:
        """The distribution's mass: the proposal's, less the words that a longer context hides."""
        cdef double lower, visible = 1
        cdef size_t i
        cdef word_t word
        if isnan(listed.log_total):
            listed.log_total = listed.log_proposal + log(listed.own_share)
            lower = -INFINITY if listed.shorter is None else self.log_total(listed.shorter)
            if lower > -INFINITY:
                for i in range(listed.size):
                    word = listed.words[i]
                    visible -= exp(self.log_mass(word, listed.shorter.logprob(word)) - lower)
                lower += self.log_backoff(listed) + log(max(visible, 0.0))
                listed.log_total = log_add(listed.log_total, lower)
        return listed.log_total

    cdef long long draw_after(self, const char* state) except -1:
        cdef long long word = NO_WORD
        cdef bint is_plain = self.temperature == self.top_p == 1 and not self.top_k
        cdef list terms = self.scorer.next_terms(state) if is_plain else None
        if terms is not None:
            self.with_unknown = True
            word = self.draw_by_term(terms)
        self.with_unknown = self.may_draw_unknown
        if word != NO_WORD:
            return word
        if self.top_k:
            return self.draw(self.scorer.likeliest_words(state, self.top_k + 1))
        return self.draw(self.scorer.next_words(state))

    cdef long long draw_by_term(self, list terms) except -1:
        """Pick a term of a mixture by its mass, an id in it, and one of the words with that id."""
        cdef Distribution listed
        cdef double total = 0
        cdef long long word
        cdef size_t i
        self.shortlist_mass.size = 0
        for i in range(<size_t>len(terms)):
            listed = terms[i]
            self.accumulate(listed)
            total += self.scorer.term_weight(i) * exp(listed.log_proposal)
            append(&self.shortlist_mass, &total, sizeof(double))
        for _ in range(MAX_REJECTIONS if 0 < total < INFINITY else 0):
            i = first_above(<double*>self.shortlist_mass.data, len(terms), self.random() * total)
            word = self.propose(terms[i])
            if word != NO_WORD:
                word = self.scorer.word_in_term(i, word, self.random())
                if word != UNK or self.may_draw_unknown:
                    return word
        return NO_WORD

    cdef long long draw(self, Distribution top) except -1:
        cdef Ranking ranking
        cdef long long word
        cdef word_t last
        cdef int _
        start_ranking(&ranking, top)
        if self.top_k:
            return self.draw_from_best(&ranking, self.top_k, NAN)
        # No other thread can run from here to the draw, so what `accumulate` leaves stays ours.
        self.accumulate(top)
        if top.log_proposal == -INFINITY:
            return NO_WORD
        if self.top_p == 1:
            for _ in range(MAX_REJECTIONS):
                word = self.propose(top)
                if word != NO_WORD:
                    return word
        elif self.log_total(top) > top.log_proposal - MOST_HIDDEN:
            last = self.last_in_flat_tail(top)
            for _ in range(MAX_REJECTIONS if last else 0):
                word = self.propose(top)
                if 0 <= word <= last or (
                    word > last and not top.is_flat and top.position(word) >= 0
                ):
                    return word
            return self.draw_from_best(&ranking, <size_t>-1, top.log_total)
        # A huge back-off hides nearly all the proposal's mass. List every word instead.
        return self.draw_from_best(&ranking, <size_t>-1, NAN)

    cdef word_t last_in_flat_tail(self, Distribution top) noexcept:
        """Under add-k all unlisted words tie, and so go by id. Return the last within `top_p`.

        It is 0 where walking through the ranking is needed, or as quick.
        """
        cdef Distribution flat = top if top.is_flat else top.shorter
        if flat is None or not flat.is_flat or self.top_p < LEAST_REJECTING_P:
            return 0
        cdef double listed = 0, each = self.log_mass(EOS, flat.logprobs[EOS]) - top.log_total
        if top is not flat:
            listed = top.own_share * exp(top.log_proposal - top.log_total)
            each += self.log_backoff(top)
        cdef double wanted = ceil((self.top_p - listed) / exp(each))
        if not 2 < wanted < flat.size:
            return 0
        cdef size_t i, last = <size_t>wanted + (not self.with_unknown)
        for i in range(0 if top is flat else top.size):
            if top.words[i] > last:
                break
            last += top.words[i] >= EOS or (top.words[i] == UNK and self.with_unknown)
        return min(last, flat.size - 1)

    cdef long long propose(self, Distribution listed) noexcept:
        cdef Distribution longer = None
        while listed.shorter is not None and self.random() >= listed.own_share:
            longer, listed = listed, listed.shorter
        cdef double mass = self.random() * listed.cumulative[listed.size - 1]
        cdef word_t word = listed.words[first_above(listed.cumulative, listed.size, mass)]
        return <long long>word if longer is None or longer.position(word) < 0 else NO_WORD

    cdef long long draw_from_best(self, Ranking* ranking, size_t limit, double log_total) except -1:
        """Draw from the likeliest `limit` words. Knowing the total mass allows stopping early."""
        cdef bint total_known = not isnan(log_total)
        cdef double target = self.random() if total_known else INFINITY
        cdef double log_mass, mass = 0, total = 0, previous = NAN
        cdef size_t size = 0
        self.shortlist.size = self.shortlist_mass.size = 0
        while size < limit and next_ranked(ranking):
            log_mass = self.log_mass(ranking.word, ranking.logprob)
            if log_mass == -INFINITY:
                continue
            if isnan(log_total):
                log_total = log_mass
            if log_mass != previous:
                mass, previous = exp(log_mass - log_total), log_mass
            total += mass
            if total > target:
                return ranking.word
            append(&self.shortlist, &ranking.word, sizeof(word_t))
            append(&self.shortlist_mass, &total, sizeof(double))
            size += 1
            if total_known and total >= self.top_p:
                break
        if not size:
            return NO_WORD
        cdef const double* cumulative = <const double*>self.shortlist_mass.data
        while not total_known and size > 1 and cumulative[size - 2] >= self.top_p * total:
            size -= 1
        mass = self.random() * cumulative[size - 1]
        return (<const word_t*>self.shortlist.data)[first_above(cumulative, size, mass)]
