"""The language model's score for a text that grows one character at a time.

A token is scored when it ends. Until then it is worth the unigram probability of the words that
start like it: the look-ahead. A word outside the vocabulary is `<unk>` times its spelling under a
character model, so that plausible new words survive and garbled ones do not.

Where a token ends is not always plain. Thai has no spaces, and a hyphen may or may not be part of
a word. So the LM state holds the few best segmentations, and scores as the best of them.
"""

cimport cython
from libc.math cimport INFINITY, M_LN10
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _ngram_core.runtime.bits cimport extend_hash, load64
from _ngram_core.runtime.buffer cimport Buffer, append, reserve
from _ngram_core.runtime.words cimport BOS, EOS, MISSING, UNK, word_t
from _ngram_core.search.ctc.symbols cimport (
    FOREIGN,
    OWN_TOKEN,
    PUNCTUATION,
    SPACE,
    UNSPACED,
    Symbol,
    TrieNode,
    child_of,
    has_entries,
    symbol_map,
    symbols_of,
)
from _ngram_core.query.scorer cimport Scorer


cdef enum:
    MOST_SEGMENTATIONS = 6
    # Of tokens with one spelling, such as "May" and "may" in capitals, so many are tried.
    MOST_HOMOGRAPHS = 3
    # A token may end before and after these without a space.
    BREAKS = PUNCTUATION | UNSPACED | OWN_TOKEN
    SYMBOL_BITS = 21


UNITS = {"words": WORDS, "characters": CHARACTERS, "labels": LABELS}

# No token is worse than this, so that a zero in the model cannot end every hypothesis.
cdef double FLOOR = -20 * M_LN10
# Nor is a symbol in an unknown word. Codes and names are full of what the vocabulary never shows.
cdef double SPELLING_FLOOR = -7
# A segmentation this far below the best is dropped.
cdef double SEGMENTATION_THRESHOLD = 12


cdef inline uint8_t* model_state(Segmentation* item) noexcept nogil:
    return <uint8_t*>(item + 1)


cdef inline uint64_t key_of(const Segmentation* item) noexcept nogil:
    cdef uint64_t flags = (item.last_kind << 2) | (item.at_start << 1) | item.after_space
    return extend_hash(extend_hash(item.state_hash, item.recent), (flags << 32) | item.prefix)


cdef bytes start_state(Scorer scorer):
    cdef word_t start = BOS
    return scorer.state_from(&start, 1)


@cython.final
cdef class LMScorer:
    """`entries` has the token for each entry of `trie`, the likeliest of a node's first.

    `space` is a character model's token for the space, or MISSING. `unknown_shift` moves the
    unigram score of `<unk>` to `unknown_prior`. `letter_bonus` is added to the score of each letter
    of a script without spaces, by models of characters or labels.
    """

    def __init__(
        self, Scorer model not None, str unit, symbols, const TrieNode[::1] trie,
        const word_t[::1] entries, Scorer speller, const word_t[::1] speller_ids, word_t space,
        double unknown_prior, double unknown_shift, double letter_bonus,
    ):
        self.model, self.speller, self.unit, self.space = model, speller, UNITS[unit], space
        self.unknown_prior, self.unknown_shift = unknown_prior, unknown_shift
        self.letter_bonus = letter_bonus
        self.map = symbol_map(symbols.starts, symbols.symbols)
        self.nodes = &trie[0]
        self.entries = &entries[0] if len(entries) else NULL
        self.speller_ids = &speller_ids[0] if len(speller_ids) else NULL
        self.owners = symbols, trie, entries, speller_ids

        cdef bytearray first = bytearray(sizeof(Segmentation))
        (<Segmentation*><char*>first).at_start = True
        first += start_state(model)
        cdef size_t speller_offset = len(first)
        if speller is not None:
            first += start_state(speller)
        self.first_segmentation, self.stride = bytes(first), len(first)
        self.speller_start = <const uint8_t*>self.first_segmentation + speller_offset

    cdef int begin(self, Buffer* arena) except -1 nogil:
        """Append the state of the empty text."""
        cdef size_t before_speller = sizeof(Segmentation) + self.model.state_size
        return append(arena, self.speller_start - before_speller, self.stride)

    cdef double most_gain(
        self, const LMWeights* weights, const void* state, size_t size, uint32_t character
    ) noexcept nogil:
        """No less than what a character would add to the score, found without asking a model."""
        cdef const Segmentation* item = <const Segmentation*>state
        cdef const Symbol* stop
        cdef const Symbol* symbol = symbols_of(&self.map, character, &stop)
        if self.unit != WORDS or size > self.stride or symbol + 1 != stop:
            return INFINITY
        if (symbol.kind | item.last_kind) & (BREAKS | SPACE | FOREIGN):
            return INFINITY
        cdef uint32_t prefix = child_of(self.nodes, item.prefix, symbol.number)
        return self.look_ahead(weights, prefix, item.spelling) - item.look_ahead

    cdef int add_character(self, const LMState* state, uint32_t character) except -1 nogil:
        cdef const Symbol* stop
        cdef const Symbol* symbol = symbols_of(&self.map, character, &stop)
        while symbol < stop:
            self.make_room(state)
            if symbol.kind & (SPACE | FOREIGN):
                self.add_gap(state, symbol[0])
            else:
                self.add_symbol(state, symbol[0])
            self.keep_best(state)
            symbol += 1
        return 0

    cdef int add_label(self, const LMState* state, word_t token) except -1 nogil:
        """For a model of labels. Their characters are added too, but only to count the words."""
        self.make_room(state)
        return self.score_token(state, self.at(state, 0), token)

    cdef int end_words(self, const LMState* state) except -1 nogil:
        cdef size_t i
        self.make_room(state)
        for i in range(self.count(state)):
            self.end_token(state, self.at(state, i))
        self.keep_best(state)
        return 0

    cdef int end_sentence(self, const LMState* state) except -1 nogil:
        cdef size_t i
        self.end_words(state)
        for i in range(self.count(state)):
            self.score_token(state, self.at(state, i), EOS)
        self.keep_best(state)
        return 0

    cdef void forget_scores(self, const LMState* state) noexcept nogil:
        """Make the text so far a mere context. It must end between words."""
        cdef Segmentation* best = self.at(state, 0)
        best.settled = best.language = best.unknown_spelling = 0
        state.arena.size = state.first + self.stride

    cdef uint64_t recombination_key(self, const LMState* state) noexcept nogil:
        """A hash that states share if the model will treat whatever follows them alike."""
        cdef uint64_t key = key_of(self.at(state, 0))
        cdef size_t i
        for i in range(1, self.count(state)):
            key = extend_hash(key, key_of(self.at(state, i)))
        return key

    cdef inline size_t count(self, const LMState* state) noexcept nogil:
        cdef size_t size = state.arena.size - state.first
        # Nearly always there is one, and dividing is slow.
        return 1 if size == self.stride else size // self.stride

    cdef inline Segmentation* at(self, const LMState* state, size_t index) noexcept nogil:
        return <Segmentation*>(state.arena.data + state.first + index * self.stride)

    cdef inline int make_room(self, const LMState* state) except -1 nogil:
        """Reserve all that one symbol can need, so that no segmentation moves while it is added.

        Each may split, and then end a token twice. The models write new states past the last.
        """
        cdef size_t growth = (1 + MOST_HOMOGRAPHS) * MOST_HOMOGRAPHS
        reserve(state.arena, growth * (state.arena.size - state.first))
        return 0

    cdef inline Segmentation* duplicate(
        self, const LMState* state, const Segmentation* item
    ) noexcept nogil:
        cdef void* copy = state.arena.data + state.arena.size
        memcpy(copy, item, self.stride)
        state.arena.size += self.stride
        return <Segmentation*>copy

    cdef int add_gap(self, const LMState* state, Symbol symbol) except -1 nogil:
        """A space ends a word, and so does a foreign symbol, which itself costs nothing."""
        cdef Segmentation* item
        cdef size_t i
        for i in range(self.count(state)):
            self.end_token(state, self.at(state, i))
        for i in range(self.count(state)):
            item = self.at(state, i)
            item.after_space = True
            # The words on both sides of a comma follow each other. Those around a number do not.
            if not symbol.kind & (SPACE | PUNCTUATION) and self.unit != LABELS:
                self.advance_model(state, item, UNK)
                item.at_start = False
        return 0

    cdef int add_symbol(self, const LMState* state, Symbol symbol) except -1 nogil:
        cdef Segmentation* item
        cdef size_t i
        for i in range(self.count(state)):
            item = self.at(state, i)
            if item.prefix and (symbol.kind | item.last_kind) & BREAKS:
                if (
                    not symbol.kind & OWN_TOKEN
                    or child_of(self.nodes, item.prefix, symbol.number) != MISSING
                ):
                    self.duplicate(state, item)
                self.end_token(state, item)
        for i in range(self.count(state)):
            item = self.at(state, i)
            self.grow_token(state, item, symbol)
            if symbol.kind & OWN_TOKEN and (
                item.prefix == MISSING or not self.nodes[item.prefix].followers
            ):
                self.end_token(state, item)
        return 0

    cdef inline int grow_token(
        self, const LMState* state, Segmentation* item, Symbol symbol
    ) except -1 nogil:
        cdef double score
        cdef bint starts_word = item.at_start or item.after_space
        if self.unit != WORDS:
            if symbol.kind & UNSPACED:
                item.settled += state.weights.beta + state.weights.alpha * self.letter_bonus
            # Where the model has no say on spaces, a bonus for each word would favour them.
            elif starts_word and (self.unit == LABELS or self.space != MISSING):
                item.settled += state.weights.beta
            if self.space != MISSING and item.after_space and not item.at_start:
                self.score_token(state, item, self.space)
        item.at_start = item.after_space = False
        if self.unit == LABELS:
            return 0
        item.prefix = child_of(self.nodes, item.prefix, symbol.number)
        item.last_kind = symbol.kind
        if self.speller is not None:
            score = self.advance_speller(state, item, self.speller_ids[symbol.number])
            item.spelling += max(score, SPELLING_FLOOR)
            item.recent = ((item.recent << SYMBOL_BITS) | symbol.number) & ~(1ULL << 63)
        item.look_ahead = self.look_ahead(state.weights, item.prefix, item.spelling)
        return 0

    cdef inline double look_ahead(
        self, const LMWeights* weights, uint32_t prefix, double spelling
    ) noexcept nogil:
        cdef double score = weights.alpha * self.unknown_prior + weights.spelling * spelling
        score -= weights.unknown_penalty
        if prefix == MISSING:
            return score
        return max(score, weights.alpha * self.nodes[prefix].look_ahead)

    cdef int end_token(self, const LMState* state, Segmentation* item) except -1 nogil:
        cdef uint32_t entry, first, stop, prefix = item.prefix
        cdef bint is_known = has_entries(self.nodes, prefix)
        if not prefix:
            return 0
        if self.speller is not None:
            if not is_known:
                item.spelling += max(self.advance_speller(state, item, EOS), SPELLING_FLOOR)
                item.unknown_spelling += item.spelling
                item.settled += state.weights.spelling * item.spelling
            memcpy(
                model_state(item) + self.model.state_size, self.speller_start,
                self.speller.state_size,
            )
        if self.unit == WORDS:
            item.settled += state.weights.beta
        item.look_ahead = item.spelling = item.recent = item.prefix = item.last_kind = 0
        if not is_known:
            return self.score_token(state, item, UNK)
        first = self.nodes[prefix].first_entry
        stop = min(self.nodes[prefix + 1].first_entry, first + MOST_HOMOGRAPHS)
        for entry in range(first + 1, stop):
            self.score_token(state, self.duplicate(state, item), self.entries[entry])
        return self.score_token(state, item, self.entries[first])

    cdef int score_token(
        self, const LMState* state, Segmentation* item, word_t token
    ) except -1 nogil:
        cdef double score = self.advance_model(state, item, token)
        item.language += score
        if token == UNK:
            score += self.unknown_shift
            item.settled -= state.weights.unknown_penalty
        item.settled += state.weights.alpha * min(max(score, FLOOR), 0.0)
        return 0

    cdef double advance_model(
        self, const LMState* state, Segmentation* item, word_t token
    ) except? -1 nogil:
        cdef uint8_t* after = state.arena.data + state.arena.size
        cdef double log10
        cdef size_t offset
        self.model.advance(model_state(item), token, after, &log10)
        memcpy(model_state(item), after, self.model.state_size)
        item.state_hash = 0
        for offset in range(0, self.model.state_size, 8):
            item.state_hash = extend_hash(item.state_hash, load64(after + offset))
        return M_LN10 * log10

    cdef inline double advance_speller(
        self, const LMState* state, Segmentation* item, word_t token
    ) except? -1 nogil:
        cdef uint8_t* speller_state = model_state(item) + self.model.state_size
        cdef uint8_t* after = state.arena.data + state.arena.size
        cdef double log10
        self.speller.advance(speller_state, token, after, &log10)
        memcpy(speller_state, after, self.speller.state_size)
        return M_LN10 * log10

    cdef inline void keep_best(self, const LMState* state) noexcept nogil:
        """Sort the best segmentations to the front. Drop the rest, and any that one equals."""
        cdef size_t i, best, kept = 0, count = self.count(state)
        if count == 1:
            return
        cdef void* spare = state.arena.data + state.arena.size
        cdef Segmentation* item
        cdef uint64_t key
        while kept < min(count, <size_t>MOST_SEGMENTATIONS):
            best = kept
            for i in range(kept + 1, count):
                if score_of(self.at(state, i)) > score_of(self.at(state, best)):
                    best = i
            item = self.at(state, best)
            if kept and score_of(item) < score_of(self.at(state, 0)) - SEGMENTATION_THRESHOLD:
                break
            key = key_of(item)
            for i in range(kept, count):
                if i != best and key_of(self.at(state, i)) == key:
                    self.at(state, i).settled = -INFINITY
            if best != kept:
                memcpy(spare, item, self.stride)
                memcpy(item, self.at(state, kept), self.stride)
                memcpy(self.at(state, kept), spare, self.stride)
            kept += 1
        state.arena.size = state.first + kept * self.stride
