"""Drawing sentences from the distribution that the scorer reports.

A plain draw picks a layer by its mass and a word in it by bisection, and starts again if a
higher layer lists that word. That is exact, whether or not the model sums to 1, and takes no
pass over the vocabulary.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, M_LN10, NAN, ceil, exp, isnan, log, log1p
from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from _ngram_core.runtime.buffer cimport Buffer, append
from _ngram_core.runtime.words cimport EOS, UNK, word_t
from _ngram_core.query.layer cimport Layer, Ranking, first_above, next_ranked, start_ranking
from _ngram_core.query.mixture.scorer cimport Component, Mixture
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.store.vocabulary cimport Vocabulary

from _ngram_core.runtime.errors import UnsupportedError


cdef enum:
    MAX_REJECTIONS = 200
    MAX_RESTARTS = 1000
    NO_WORD = -2

cdef double LEAST_REJECTING_P = 0.05


cdef inline double log_add(double a, double b) noexcept:
    if a == -INFINITY or b == -INFINITY:
        return max(a, b)
    return max(a, b) + log1p(exp(min(a, b) - max(a, b)))


@cython.final
cdef class Sampler:
    """`top_k` is 0 and `top_p` 1 for no limit. Masses are natural logs, after the temperature."""

    cdef Scorer scorer
    cdef Vocabulary vocabulary
    cdef uint64_t random_state
    cdef double temperature, top_p
    cdef size_t top_k
    # `with_unknown` is for the layers in hand; in a component, <unk> also stands for real words.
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
        self.random_state += 0x9E3779B97F4A7C15ULL
        cdef uint64_t bits = self.random_state
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
        return ((bits ^ bits >> 31) >> 11) / <double>(1ULL << 53)

    cdef inline double log_mass(self, word_t word, double logprob) noexcept:
        if word == UNK and not self.with_unknown:
            return -INFINITY
        return logprob * (M_LN10 / self.temperature)

    cdef inline double log_backoff(self, Layer layer) noexcept:
        return layer.backoff * (M_LN10 / self.temperature)

    cdef void weigh(self, Layer layer) noexcept:
        cdef double largest = -INFINITY, total = 0, lower = -INFINITY, own = -INFINITY
        cdef size_t i
        if layer.below is not None:
            self.weigh(layer.below)
            lower = self.log_backoff(layer) + layer.below.log_proposal
        if layer.temperature == self.temperature and layer.with_unknown == self.with_unknown:
            return
        for i in range(layer.size):
            largest = max(largest, self.log_mass(layer.words[i], layer.logprobs[i]))
        if largest > -INFINITY:
            for i in range(layer.size):
                total += exp(self.log_mass(layer.words[i], layer.logprobs[i]) - largest)
                layer.cumulative[i] = total
            own = largest + log(total)
        layer.log_proposal = log_add(own, lower)
        layer.own_share = exp(own - layer.log_proposal) if own > -INFINITY else 0
        layer.log_total = NAN
        layer.temperature = self.temperature
        layer.with_unknown = self.with_unknown

    cdef double log_total(self, Layer layer) noexcept:
        """The distribution's mass: the proposal's, less the words that a higher layer hides."""
        cdef double lower, visible = 1
        cdef size_t i
        cdef word_t word
        if isnan(layer.log_total):
            layer.log_total = layer.log_proposal + log(layer.own_share)
            lower = -INFINITY if layer.below is None else self.log_total(layer.below)
            if lower > -INFINITY:
                for i in range(layer.size):
                    word = layer.words[i]
                    visible -= exp(self.log_mass(word, layer.below.logprob(word)) - lower)
                lower += self.log_backoff(layer) + log(max(visible, 0.0))
                layer.log_total = log_add(layer.log_total, lower)
        return layer.log_total

    cdef long long draw_after(self, const char* state) except -1:
        cdef long long word = NO_WORD
        if type(self.scorer) is Mixture and self.temperature == self.top_p == 1 and not self.top_k:
            self.with_unknown = True
            word = self.draw_by_component((<Mixture>self.scorer).components, state)
        self.with_unknown = self.may_draw_unknown
        if word != NO_WORD:
            return word
        if self.top_k:
            return self.draw(self.scorer.likeliest_words(state, self.top_k + 1))
        return self.draw(self.scorer.next_words(state))

    cdef long long draw_by_component(self, tuple components, const char* state) except -1:
        """Pick a component by its mass, an id in it, and one of the words that share the id."""
        cdef Component component
        cdef Layer layer
        cdef double total = 0
        cdef long long word
        cdef size_t i
        cdef list layers = []
        for component in components:
            component.index_members()
            layers.append(component.scorer.next_words(state + component.state_offset))
        self.shortlist_mass.size = 0
        for i in range(<size_t>len(layers)):
            layer = layers[i]
            self.weigh(layer)
            total += (<Component>components[i]).weight * exp(layer.log_proposal)
            append(&self.shortlist_mass, &total, sizeof(double))
        for _ in range(MAX_REJECTIONS if 0 < total < INFINITY else 0):
            i = first_above(<double*>self.shortlist_mass.data, len(layers), self.random() * total)
            word = self.propose(layers[i])
            if word != NO_WORD:
                word = (<Component>components[i]).member(word, self.random())
                if word != UNK or self.may_draw_unknown:
                    return word
        return NO_WORD

    cdef long long draw(self, Layer top) except -1:
        cdef Ranking ranking
        cdef long long word
        cdef word_t last
        cdef int _
        start_ranking(&ranking, top)
        if self.top_k:
            return self.draw_from_best(&ranking, self.top_k, NAN)
        # No other thread can run from here to the draw, so the layers' notes stay ours.
        self.weigh(top)
        if top.log_proposal == -INFINITY:
            return NO_WORD
        if self.top_p == 1:
            for _ in range(MAX_REJECTIONS):
                word = self.propose(top)
                if word != NO_WORD:
                    return word
        elif self.log_total(top) > top.log_proposal - 12:
            last = self.last_in_flat_tail(top)
            for _ in range(MAX_REJECTIONS if last else 0):
                word = self.propose(top)
                if 0 <= word <= last or word > last and not top.is_flat and top.position(word) >= 0:
                    return word
            return self.draw_from_best(&ranking, <size_t>-1, top.log_total)
        # A huge back-off weight hides nearly all the proposal's mass. List every word instead.
        return self.draw_from_best(&ranking, <size_t>-1, NAN)

    cdef word_t last_in_flat_tail(self, Layer top) noexcept:
        """Under add-k all unlisted words tie, and so go by id. Return the last within `top_p`.

        It is 0 where walking through the ranking is needed, or as quick.
        """
        cdef Layer flat = top if top.is_flat else top.below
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
            last += top.words[i] >= EOS or top.words[i] == UNK and self.with_unknown
        return min(last, flat.size - 1)

    cdef long long propose(self, Layer layer) noexcept:
        cdef Layer above = None
        while layer.below is not None and self.random() >= layer.own_share:
            above, layer = layer, layer.below
        cdef double mass = self.random() * layer.cumulative[layer.size - 1]
        cdef word_t word = layer.words[first_above(layer.cumulative, layer.size, mass)]
        return <long long>word if above is None or above.position(word) < 0 else NO_WORD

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
