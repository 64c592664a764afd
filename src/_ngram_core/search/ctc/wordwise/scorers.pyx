"""What a language model adds to a text's score, for each word and for an unfinished one."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, M_LN10
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport load64
from _ngram_core.runtime.words cimport BOS, EOS, MISSING, UNK, word_t
from _ngram_core.query.scorer cimport ARPA_ZERO, Scorer
from _ngram_core.search.ctc.symbols cimport TrieNode, child_of


# What one model knows about the letters that lead to a node of the trie.
cdef struct Entry:
    word_t word
    uint8_t is_known
    uint8_t starts_known_word


cdef struct Weights:
    double alpha
    double beta
    double unk_score_offset
    bint score_boundary


cdef enum:
    # The penalty for an unfinished unknown word grows with its length from here on.
    USUAL_WORD_LENGTH = 6


ENTRY = np.dtype([("word", "u4"), ("is_known", "u1"), ("starts_known_word", "u1")], align=True)
AVERAGE_WORD_LENGTH = USUAL_WORD_LENGTH


@cython.final
cdef class LabelTrie:
    """A trie of words. Label `i` writes `symbols[starts[i]:starts[i + 1]]`."""

    def __init__(
        self, const TrieNode[::1] nodes, const uint32_t[::1] starts, const uint32_t[::1] symbols
    ):
        self.nodes, self.starts = &nodes[0], &starts[0]
        self.symbols = &symbols[0] if len(symbols) else NULL
        self.owners = nodes, starts, symbols

    cdef uint32_t follow(self, uint32_t node, uint32_t label) noexcept nogil:
        cdef uint32_t i
        for i in range(self.starts[label], self.starts[label + 1]):
            node = child_of(self.nodes, node, self.symbols[i])
        return node


cdef class WordScorer:
    """No language model: every word scores 0. A scorer serves one search at a time."""

    cdef int64_t follow(self, uint32_t prefix, uint32_t label) except -1 nogil:
        return 0

    cdef double look_ahead(self, uint32_t prefix, uint32_t length) except? -1 nogil:
        return 0

    cdef double score_word(
        self, const char* state, uint32_t prefix, bint is_last, char* after
    ) except? -1 nogil:
        return 0


@cython.final
cdef class WeightedModel(WordScorer):
    """An n-gram model, whose prefixes are the nodes of `trie`. `entries` has one for each node.

    `start_logprob` is as `Scorer.advance_literal_start` takes it.
    """

    cdef Scorer model
    cdef LabelTrie trie
    cdef const Entry* entries
    cdef Weights weights
    cdef char* spare_state
    cdef object start_logprob, owners

    def __init__(
        self, Scorer model not None, start_logprob, LabelTrie trie not None,
        const Entry[::1] entries, weights,
    ):
        self.model, self.start_logprob, self.state_size = model, start_logprob, model.state_size
        self.trie, self.entries, self.weights = trie, &entries[0], weights
        cdef bytearray spare_state = bytearray(model.state_size)
        self.spare_state, self.owners = spare_state, (entries, spare_state)

    cdef int64_t follow(self, uint32_t prefix, uint32_t label) except -1 nogil:
        return self.trie.follow(prefix, label)

    cdef double look_ahead(self, uint32_t prefix, uint32_t length) except? -1 nogil:
        if prefix != MISSING and self.entries[prefix].starts_known_word:
            return 0
        if length <= USUAL_WORD_LENGTH:
            return self.weights.unk_score_offset
        return self.weights.unk_score_offset * length / <double>USUAL_WORD_LENGTH

    cdef double score_word(
        self, const char* state, uint32_t prefix, bint is_last, char* after
    ) except? -1 nogil:
        cdef Entry entry = Entry(UNK, False, False) if prefix == MISSING else self.entries[prefix]
        cdef double log10 = self.advance(state, entry.word, after)
        if not entry.is_known:
            log10 += self.weights.unk_score_offset
        if is_last and self.weights.score_boundary:
            log10 += self.advance(after, EOS, self.spare_state)
        return self.weights.alpha * log10 * M_LN10 + self.weights.beta

    cdef double advance(self, const char* state, word_t word, char* after) except? -1 nogil:
        cdef double log10
        if word == BOS:
            with gil:
                self.model.advance_literal_start(state, self.start_logprob, after, &log10)
        else:
            self.model.advance(state, word, after, &log10)
        return <double>ARPA_ZERO if log10 == -INFINITY else log10


@cython.final
cdef class ModelSum(WordScorer):
    """The sum of two scorers that share a trie, times `scale`. Their states lie end to end."""

    cdef WordScorer first, second
    cdef double scale

    def __init__(self, WordScorer first not None, WordScorer second not None, double scale):
        self.first, self.second, self.scale = first, second, scale
        self.state_size = first.state_size + second.state_size

    cdef int64_t follow(self, uint32_t prefix, uint32_t label) except -1 nogil:
        return self.first.follow(prefix, label)

    cdef double look_ahead(self, uint32_t prefix, uint32_t length) except? -1 nogil:
        cdef double first = self.first.look_ahead(prefix, length)
        return self.scale * (first + self.second.look_ahead(prefix, length))

    cdef double score_word(
        self, const char* state, uint32_t prefix, bint is_last, char* after
    ) except? -1 nogil:
        cdef size_t offset = self.first.state_size
        cdef double first = self.first.score_word(state, prefix, is_last, after)
        cdef double second = self.second.score_word(state + offset, prefix, is_last, after + offset)
        return self.scale * (first + second)


@cython.final
cdef class PythonModel(WordScorer):
    """An object with the methods `score` and `score_partial_token`. `texts` are the labels'.

    A state is a place in `states`, as 8 bytes. The list starts with the state before the text.
    """

    cdef object model
    cdef list texts, prefixes, look_aheads
    cdef dict prefix_numbers
    cdef readonly list states

    def __init__(self, model, list texts not None, start_state):
        self.model, self.texts, self.states = model, texts, [start_state]
        self.prefixes, self.look_aheads, self.prefix_numbers = [""], [0.0], {"": 0}
        self.state_size = sizeof(int64_t)

    cdef int64_t follow(self, uint32_t prefix, uint32_t label) except -1 nogil:
        with gil:
            letters = self.prefixes[prefix] + self.texts[label]
            if letters not in self.prefix_numbers:
                self.look_aheads.append(self.model.score_partial_token(letters))
                self.prefix_numbers[letters] = len(self.prefixes)
                self.prefixes.append(letters)
            return self.prefix_numbers[letters]

    cdef double look_ahead(self, uint32_t prefix, uint32_t length) except? -1 nogil:
        with gil:
            return self.look_aheads[prefix]

    cdef double score_word(
        self, const char* state, uint32_t prefix, bint is_last, char* after
    ) except? -1 nogil:
        cdef int64_t place
        with gil:
            score, next_state = self.model.score(
                self.states[load64(state)], self.prefixes[prefix], is_last_word=is_last
            )
            place = len(self.states)
            self.states.append(next_state)
            memcpy(after, &place, sizeof(place))
            return score
