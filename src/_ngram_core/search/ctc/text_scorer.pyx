"""Everything but the acoustic score: it turns labels into characters, and hands those to the
lexicon, the hotwords and the language model. Any of the three may be absent.

States lie end to end in an arena that the search owns, and are named by their offsets in it.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from _ngram_core.runtime.bits cimport extend_hash
from _ngram_core.runtime.buffer cimport Buffer, push, reserve
from _ngram_core.runtime.words cimport MISSING
from _ngram_core.search.ctc.hotword_scorer cimport HotwordScorer
from _ngram_core.search.ctc.lm_scorer cimport LMScorer, LMState, LMWeights, Segmentation, score_of
from _ngram_core.search.ctc.word_list cimport WordList

LABEL = np.dtype([(name, "u4") for name in ("flags", "first", "stop", "token")])
LABEL_FLAGS = {
    "silent": SILENT,
    "delimiter": DELIMITER,
    "ends_word": ENDS_WORD,
    "joins_next": JOINS_NEXT,
    "foreign": FOREIGN_LABEL,
    "unfamiliar": UNFAMILIAR,
}


cdef enum:
    REPLACEMENT_CHARACTER = 0xFFFD


# No character is free. Without this cost, dropping a byte would hide a letter from the model.
cdef double BROKEN_CHARACTER = 10


cdef inline int continuation_bytes(uint8_t lead) noexcept nogil:
    """How many bytes follow a character's first in UTF-8, or -1 if it cannot be the first."""
    if lead < 0x80:
        return 0
    if lead < 0xC2 or lead > 0xF4:
        return -1
    return 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3


cdef int add_items(LMScorer lm, const LMState* state, object items) except -1:
    """Score whole words, given as characters or, to a model of labels, as its tokens."""
    for item in items:
        if isinstance(item, str):
            lm.add_character(state, ord(item))
        else:
            lm.add_label(state, item)
    return lm.end_words(state)


def score_phrase(LMScorer lm not None, items):
    """Return a phrase's log probability out of context, and how much of that is for spelling."""
    cdef Buffer arena = Buffer(NULL, 0, 0)
    cdef LMWeights weights = LMWeights(1, 0, 0, 1)
    cdef LMState state = LMState(&arena, 0, &weights)
    try:
        lm.begin(&arena)
        memset(arena.data + sizeof(Segmentation), 0, lm.model.state_size)
        add_items(lm, &state, items)
        return (<Segmentation*>arena.data).settled, (<Segmentation*>arena.data).unknown_spelling
    finally:
        free(arena.data)


@cython.final
cdef class TextScorer:
    """For one search at a time. `longest` is the most bytes that a label has in `text`."""

    def __init__(
        self, const Label[::1] labels, bytes text not None, size_t longest, LMScorer lm, weights,
        HotwordScorer hotwords, WordList word_list,
    ):
        self.labels, self.label_count, self.text = &labels[0], len(labels), text
        self.lm, self.weights, self.hotwords, self.word_list = lm, weights, hotwords, word_list
        self.owners = labels, text
        reserve(&self.characters, (longest + 1) * sizeof(uint32_t))

    def __dealloc__(self):
        free(self.characters.data)

    cdef int begin(self, Buffer* arena, object context) except -1:
        """Write the first state. `context` is earlier text, or for a model of labels, tokens."""
        cdef LMState lm_state = LMState(arena, sizeof(TextState), &self.weights)
        cdef TextState* state = <TextState*>push(arena, sizeof(TextState))
        memset(state, 0, sizeof(TextState))
        state.may_end = True
        if self.hotwords is not None:
            self.hotwords.begin(&state.hotwords)
        if self.word_list is not None:
            self.word_list.begin(&state.word_list)
        if self.lm is not None:
            self.lm.begin(arena)
            add_items(self.lm, &lm_state, context)
            self.lm.forget_scores(&lm_state)
        self.add_up(arena, 0)
        return 0

    cdef int extend(
        self, Buffer* arena, size_t parent, uint32_t label, bint overrules, double least_gain
    ) except -1 nogil:
        """Append the state after one more label, and return whether that was done.

        It is not if the lexicon forbids the label, or if the label is sure to add less than
        `least_gain`. With `overrules`, the label stands only as part of a hotword.
        """
        cdef const TextState* before = state_at(arena, parent)
        cdef TextState state = before[0]
        cdef const uint32_t* characters = <const uint32_t*>self.characters.data
        cdef size_t i, count = self.decode_bytes(&state, self.labels + label)
        cdef double gain = 0
        if self.word_list is not None:
            for i in range(count):
                if not self.word_list.add_character(&state.word_list, characters[i]):
                    return False
            state.may_end = self.word_list.may_end(&state.word_list) and not state.missing_bytes
        if self.hotwords is not None:
            for i in range(count):
                self.hotwords.add_character(&state.hotwords, characters[i])
            if overrules and not state.hotwords.look_ahead:
                return False
            state.hotwords.must_finish |= overrules
            gain += state.hotwords.settled - before.hotwords.settled
            gain += state.hotwords.look_ahead - before.hotwords.look_ahead
        if self.lm is not None:
            gain += INFINITY if count != 1 else self.lm.most_gain(
                &self.weights, before + 1, before.size - sizeof(TextState), characters[0]
            )
        if gain < least_gain:
            return False

        cdef size_t offset = arena.size
        cdef LMState lm_state = LMState(arena, offset + sizeof(TextState), &self.weights)
        self.push_copy(arena, parent, &state)
        if self.lm is not None:
            for i in range(count):
                self.lm.add_character(&lm_state, characters[i])
            if self.labels[label].token != MISSING:
                self.lm.add_label(&lm_state, self.labels[label].token)
        self.add_up(arena, offset)
        return True

    cdef int conclude(self, Buffer* arena, size_t parent, double* language) except -1 nogil:
        """Append the state of a text that ends here, and give the model's own score for it."""
        cdef TextState state = state_at(arena, parent)[0]
        cdef size_t offset = arena.size
        cdef LMState lm_state = LMState(arena, offset + sizeof(TextState), &self.weights)
        if state.missing_bytes:
            state.broken_bytes += BROKEN_CHARACTER
        if self.hotwords is not None:
            self.hotwords.end_text(&state.hotwords)
        self.push_copy(arena, parent, &state)
        language[0] = 0
        if self.lm is not None:
            self.lm.end_sentence(&lm_state)
            language[0] = (<Segmentation*>(arena.data + lm_state.first)).language
        self.add_up(arena, offset)
        return 0

    cdef inline size_t decode_bytes(self, TextState* state, const Label* label) noexcept nogil:
        """Put the characters that a label completes in `characters`, and return their number."""
        cdef uint32_t* out = <uint32_t*>self.characters.data
        cdef size_t i, count = 0, first = label.first
        cdef uint8_t byte
        cdef int following
        if state.joins_next and first < label.stop and self.text[first] == b" ":
            first += 1
        state.joins_next = (label.flags & JOINS_NEXT) != 0
        for i in range(first, label.stop):
            byte = self.text[i]
            if state.missing_bytes and (byte & 0xC0) == 0x80:
                state.partial_character = (state.partial_character << 6) | (byte & 0x3F)
                state.missing_bytes -= 1
            else:
                following = continuation_bytes(byte)
                if state.missing_bytes or following < 0:
                    state.broken_bytes += BROKEN_CHARACTER
                    out[count] = REPLACEMENT_CHARACTER
                    count += 1
                state.missing_bytes = max(following, 0)
                if following < 0:
                    continue
                state.partial_character = byte & (0x7F >> following)
            if not state.missing_bytes:
                out[count] = state.partial_character
                count += 1
        return count

    cdef inline int push_copy(
        self, Buffer* arena, size_t parent, const TextState* state
    ) except -1 nogil:
        """Append `state`, with its parent's LM state."""
        cdef TextState* copy = <TextState*>push(arena, state.size)
        copy[0] = state[0]
        memcpy(copy + 1, state_at(arena, parent) + 1, state.size - sizeof(TextState))
        return 0

    cdef inline void add_up(self, Buffer* arena, size_t offset) noexcept nogil:
        """Fill in the size, score and recombination key of the arena's last state."""
        cdef TextState* state = state_at(arena, offset)
        cdef LMState lm_state = LMState(arena, offset + sizeof(TextState), &self.weights)
        cdef uint64_t key = 2 * <uint64_t>state.hotwords.node + state.hotwords.must_finish
        cdef int i
        state.size = arena.size - offset
        state.score = state.hotwords.settled + state.hotwords.look_ahead - state.broken_bytes
        if state.missing_bytes:
            key = extend_hash(key, 4 * state.partial_character + state.missing_bytes)
        for i in range(state.word_list.count):
            key = extend_hash(key, state.word_list.places[i])
        if self.lm is not None:
            state.score += score_of(<Segmentation*>(state + 1))
            key = extend_hash(key, self.lm.recombination_key(&lm_state))
        state.recombination_key = key
