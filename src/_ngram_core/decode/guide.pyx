"""The language model's opinion of a growing sequence of labels.

A word model scores a word when it ends. Until then the word is worth the unigram of its likeliest
completion. A word outside the vocabulary is `<unk>` times its spelling under a character model, so
that plausible new words survive and garbled ones do not. Character and subword models, which have
no speller, score each label's tokens at once.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, M_LN10
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from _ngram_core.base.bits cimport extend_hash, load64
from _ngram_core.base.buffer cimport Buffer, append, push
from _ngram_core.base.words cimport BOS, EOS, MISSING, UNK, word_t
from _ngram_core.decode.edges cimport Edge, Edges, add_edge, child_of
from _ngram_core.query.scorer cimport Scorer

LABEL = np.dtype(
    [(name, "u4") for name in ("flags", "first_symbol", "stop_symbol", "first_token", "stop_token")]
)
SYMBOL = np.dtype([("code_point", "u4"), ("spelling_id", "u4")])
FLAGS = {"silent": SILENT, "starts_word": STARTS_WORD, "punctuation": PUNCTUATION}

# No token is worse than this, in log10, so that an unsmoothed model cannot end every hypothesis.
cdef double FLOOR = -20


cdef int take(
    Scorer scorer, Buffer* states, size_t* state, word_t word, double shift, double* score
) except -1 nogil:
    cdef size_t after = states.size
    push(states, scorer.state_size)
    scorer.advance(states.data + state[0], word, states.data + after, score)
    score[0] = M_LN10 * min(max(score[0] + shift, FLOOR), 0.0)
    state[0] = after
    return 0


cdef int start_state(Scorer scorer, Buffer* states, size_t* state) except -1 nogil:
    cdef double _
    state[0] = states.size
    memset(push(states, scorer.state_size), 0, scorer.state_size)
    return take(scorer, states, state, BOS, 0, &_)


@cython.final
cdef class Guide:
    """`unknown_shift` moves the log10 unigram of `<unk>` to `unknown_prior`."""

    def __init__(
        self, Scorer scorer not None, Scorer speller, labels, symbols, tokens, word_t space,
        double unknown_prior, double unknown_shift,
    ):
        self.scorer, self.speller, self.space = scorer, speller, space
        self.labels, self.symbols, self.tokens = labels, symbols, tokens
        self.unknown_prior, self.unknown_shift = M_LN10 * unknown_prior, unknown_shift
        (<Prefix*>push(&self.prefixes, sizeof(Prefix)))[0] = Prefix(MISSING, False, False, 0, 0)

    def __dealloc__(self):
        free(self.edges.slots)
        free(self.prefixes.data)

    def copy(self):
        """Return a guide to which words can be added while this one is in use."""
        cdef Guide twin = Guide.__new__(Guide)
        twin.scorer, twin.speller, twin.space = self.scorer, self.speller, self.space
        twin.labels, twin.symbols, twin.tokens = self.labels, self.symbols, self.tokens
        twin.unknown_prior, twin.unknown_shift = self.unknown_prior, self.unknown_shift
        append(&twin.prefixes, self.prefixes.data, self.prefixes.size)
        cdef Buffer slots = Buffer(NULL, 0, 0)
        if self.edges.size:
            append(&slots, self.edges.slots, self.edges.capacity * sizeof(Edge))
            twin.edges = Edges(<Edge*>slots.data, self.edges.capacity, self.edges.size)
        return twin

    def add(self, str spelling not None, word_t word, double log10, bint hot):
        """Put a word in the tree. All words come before the first search."""
        cdef uint32_t child, node = 0
        cdef Prefix* prefix = <Prefix*>self.prefixes.data
        cdef Py_UCS4 symbol
        for symbol in spelling:
            child = child_of(&self.edges, node, symbol)
            if not child:
                prefix.followers |= 1U << (<uint32_t>symbol & 31)
                child = self.prefixes.size // sizeof(Prefix)
                prefix = <Prefix*>push(&self.prefixes, sizeof(Prefix))
                prefix[0] = Prefix(MISSING, False, False, -INFINITY, 0)
                add_edge(&self.edges, node, symbol, child)
            node = child
            prefix = <Prefix*>self.prefixes.data + node
            prefix.outlook = max(prefix.outlook, M_LN10 * max(log10, FLOOR))
            prefix.leads_to_hot |= hot
        if node:
            prefix.word, prefix.is_hot = word, hot

    cdef inline const Prefix* prefix(self, uint32_t number) noexcept nogil:
        return <const Prefix*>self.prefixes.data + number

    cdef uint32_t walk(self, uint32_t prefix, const Label* label) noexcept nogil:
        cdef uint32_t i, symbol
        for i in range(label.first_symbol, label.stop_symbol):
            symbol = self.symbols[i].code_point
            if prefix == MISSING or not self.prefix(prefix).followers >> (symbol & 31) & 1:
                return MISSING
            prefix = child_of(&self.edges, prefix, symbol) or MISSING
        return prefix

    cdef inline double estimate(
        self, const Weights* weights, uint32_t prefix, double spelling_score
    ) noexcept nogil:
        """What an unfinished word is worth."""
        cdef double score = 0
        if self.speller is not None:
            score = weights.alpha * (self.unknown_prior + spelling_score) - weights.unknown
            if prefix != MISSING:
                score = max(score, weights.alpha * self.prefix(prefix).outlook)
        if prefix != MISSING and self.prefix(prefix).leads_to_hot:
            # Part of the bonus comes early, or the word would be pruned before it could earn it.
            score += weights.hotword / 2
        return score

    cdef double most_gain(
        self, const Weights* weights, const Reading* reading, int label
    ) noexcept nogil:
        """No less than what `follow` would add to the score, found without asking a model."""
        cdef const Label* added = &self.labels[label]
        if added.flags or added.first_symbol == added.stop_symbol:
            return INFINITY
        cdef uint32_t prefix = self.walk(reading.prefix, added)
        return self.estimate(weights, prefix, reading.spelling_score) - reading.pending

    cdef int begin(self, Buffer* states, Reading* reading) except -1 nogil:
        """Make the empty reading. The speller's start is the second state in `states`."""
        memset(reading, 0, sizeof(Reading))
        if self.speller is not None:
            start_state(self.speller, states, &reading.spelling_state)
        return start_state(self.scorer, states, &reading.state)

    cdef int add_word(
        self, const Weights* weights, Buffer* states, Reading* reading
    ) except -1 nogil:
        cdef word_t word = MISSING
        cdef double score = 0, ending
        if not reading.in_word:
            return 0
        if reading.prefix != MISSING:
            word = self.prefix(reading.prefix).word
            reading.settled += weights.hotword * self.prefix(reading.prefix).is_hot
        if self.speller is not None:
            if word == MISSING or word == UNK:
                take(self.scorer, states, &reading.state, UNK, self.unknown_shift, &score)
            else:
                take(self.scorer, states, &reading.state, word, 0, &score)
            if word == MISSING:
                take(self.speller, states, &reading.spelling_state, EOS, 0, &ending)
                score += reading.spelling_score + ending
                reading.settled -= weights.unknown
            reading.spelling_state = self.speller.state_size
        reading.settled += weights.alpha * score + weights.beta
        reading.pending = reading.spelling_score = reading.word_hash = reading.prefix = 0
        reading.in_word, reading.after_word = False, True
        return 0

    cdef int add_symbols(
        self, const Weights* weights, Buffer* states, const Label* label, Reading* reading
    ) except -1 nogil:
        cdef bint spells = label.first_symbol < label.stop_symbol
        cdef double score
        cdef uint32_t i
        if self.speller is None:
            if spells and reading.after_word and not reading.in_word and self.space != MISSING:
                take(self.scorer, states, &reading.state, self.space, 0, &score)
                reading.settled += weights.alpha * score
            for i in range(label.first_token, label.stop_token):
                take(self.scorer, states, &reading.state, self.tokens[i], 0, &score)
                reading.settled += weights.alpha * score
        if not spells:
            return 0
        reading.in_word = True
        reading.prefix = self.walk(reading.prefix, label)
        if self.speller is not None:
            for i in range(label.first_symbol, label.stop_symbol):
                take(
                    self.speller, states, &reading.spelling_state, self.symbols[i].spelling_id, 0,
                    &score,
                )
                reading.spelling_score += score
                reading.word_hash = extend_hash(reading.word_hash, self.symbols[i].code_point)
        reading.pending = self.estimate(weights, reading.prefix, reading.spelling_score)
        return 0

    cdef int end_word(
        self, const Weights* weights, Buffer* states, const Reading* earlier, int last_label,
        Reading* reading,
    ) except -1 nogil:
        """Punctuation that turns out to have joined nothing is split off after all."""
        if reading.in_word and self.labels[last_label].flags & PUNCTUATION:
            reading[0] = earlier[0]
            self.add_word(weights, states, reading)
            self.add_symbols(weights, states, &self.labels[last_label], reading)
        return self.add_word(weights, states, reading)

    cdef int follow(
        self, const Weights* weights, Buffer* states, const Reading* earlier, int last_label,
        int label, Reading* reading,
    ) except -1 nogil:
        """Add a label to `reading`, which `last_label` made from `earlier`."""
        cdef const Label* added = &self.labels[label]
        cdef bint stands_alone = added.flags & PUNCTUATION and not (
            reading.in_word and self.walk(reading.prefix, added) != MISSING
        )
        if stands_alone or added.flags & STARTS_WORD:
            self.end_word(weights, states, earlier, last_label, reading)
        self.add_symbols(weights, states, added, reading)
        return self.add_word(weights, states, reading) if stands_alone else 0

    cdef int conclude(
        self, const Weights* weights, Buffer* states, const Reading* earlier, int last_label,
        Reading* reading,
    ) except -1 nogil:
        cdef double score
        self.end_word(weights, states, earlier, last_label, reading)
        take(self.scorer, states, &reading.state, EOS, 0, &score)
        reading.settled += weights.alpha * score
        return 0

    cdef uint64_t future(self, const Buffer* states, const Reading* reading) noexcept nogil:
        """A hash that readings share if the model will treat whatever follows them alike."""
        cdef uint64_t hash = extend_hash(reading.word_hash, reading.prefix)
        cdef size_t i
        for i in range(self.scorer.state_size // 8):
            hash = extend_hash(hash, load64(states.data + reading.state + 8 * i))
        return hash
