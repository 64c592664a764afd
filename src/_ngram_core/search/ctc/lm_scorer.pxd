cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.words cimport word_t
from _ngram_core.search.ctc.symbols cimport Symbol, SymbolMap, TrieNode
from _ngram_core.query.scorer cimport Scorer


cdef struct LMWeights:
    double alpha
    double beta
    double unknown_penalty
    # What an unknown word's spelling counts for.
    double spelling


# One way to cut the text so far into the model's tokens. All scores are natural logs. In memory,
# the model's state follows it, and then the spelling model's.
cdef struct Segmentation:
    # The weighted score of the finished tokens, and the look-ahead for the unfinished one.
    double settled
    double look_ahead
    # The model's own score for the finished tokens.
    double language
    # The spelling model's score for the unfinished token, and for all finished unknown ones.
    double spelling
    double unknown_spelling
    uint64_t state_hash
    # The unfinished token's last three symbols, which decide the spelling model's state.
    uint64_t recent
    # Its place in the trie of the vocabulary: 0 if no token has begun, MISSING if it is unknown.
    uint32_t prefix
    uint8_t last_kind
    # No word has begun yet, or a space has ended the last one.
    uint8_t at_start
    uint8_t after_space


# An LM state: the segmentations from `first` to the end of `arena`, the best of them in front.
cdef struct LMState:
    Buffer* arena
    size_t first
    const LMWeights* weights


cdef enum Unit:
    WORDS
    CHARACTERS
    LABELS


@cython.final
cdef class LMScorer:
    cdef Scorer model, speller
    cdef Unit unit
    cdef SymbolMap map
    cdef const TrieNode* nodes
    cdef const word_t* entries
    cdef const word_t* speller_ids
    cdef word_t space
    cdef double unknown_prior, unknown_shift, letter_bonus
    cdef size_t stride
    cdef bytes first_segmentation
    cdef const uint8_t* speller_start
    # Whatever the pointers above point into.
    cdef object owners

    cdef int begin(self, Buffer* arena) except -1 nogil
    cdef double most_gain(
        self, const LMWeights* weights, const void* state, size_t size, uint32_t character
    ) noexcept nogil
    cdef int add_character(self, const LMState* state, uint32_t character) except -1 nogil
    cdef int add_label(self, const LMState* state, word_t token) except -1 nogil
    cdef int end_words(self, const LMState* state) except -1 nogil
    cdef int end_sentence(self, const LMState* state) except -1 nogil
    cdef void forget_scores(self, const LMState* state) noexcept nogil
    cdef uint64_t recombination_key(self, const LMState* state) noexcept nogil

    cdef size_t count(self, const LMState* state) noexcept nogil
    cdef Segmentation* at(self, const LMState* state, size_t index) noexcept nogil
    cdef Segmentation* duplicate(
        self, const LMState* state, const Segmentation* item
    ) noexcept nogil
    cdef int make_room(self, const LMState* state) except -1 nogil
    cdef int add_symbol(self, const LMState* state, Symbol symbol) except -1 nogil
    cdef int add_gap(self, const LMState* state, Symbol symbol) except -1 nogil
    cdef int grow_token(
        self, const LMState* state, Segmentation* item, Symbol symbol
    ) except -1 nogil
    cdef int end_token(self, const LMState* state, Segmentation* item) except -1 nogil
    cdef int score_token(
        self, const LMState* state, Segmentation* item, word_t token
    ) except -1 nogil
    cdef double advance_model(
        self, const LMState* state, Segmentation* item, word_t token
    ) except? -1 nogil
    cdef double advance_speller(
        self, const LMState* state, Segmentation* item, word_t token
    ) except? -1 nogil
    cdef double look_ahead(
        self, const LMWeights* weights, uint32_t prefix, double spelling
    ) noexcept nogil
    cdef void keep_best(self, const LMState* state) noexcept nogil


cdef inline double score_of(const Segmentation* item) noexcept nogil:
    return item.settled + item.look_ahead
