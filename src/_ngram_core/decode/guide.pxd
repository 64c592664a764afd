cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.base.buffer cimport Buffer
from _ngram_core.base.words cimport word_t
from _ngram_core.decode.edges cimport Edges
from _ngram_core.query.scorer cimport Scorer


cdef enum LabelFlag:
    # The blank, or a control label.
    SILENT = 1
    # It ends the word before it. With no symbols it is the delimiter.
    STARTS_WORD = 2
    # The model splits it off as a token of its own, unless it joins two parts of a known word.
    PUNCTUATION = 4


# A label's characters and tokens are the items first:stop of their arrays.
cdef struct Label:
    uint32_t flags
    uint32_t first_symbol
    uint32_t stop_symbol
    uint32_t first_token
    uint32_t stop_token


cdef struct Symbol:
    uint32_t code_point
    word_t spelling_id


# A node in the tree of the words' spellings. Scores are natural logs.
cdef struct Prefix:
    # The word that ends here, or MISSING.
    word_t word
    uint8_t is_hot
    uint8_t leads_to_hot
    # The unigram score of the likeliest word from here on.
    float outlook
    # A bit for each character that may follow, modulo 32. It spares most look-ups that would fail.
    uint32_t followers


cdef struct Weights:
    double alpha
    double beta
    double unknown
    double hotword


# What the language model makes of a label sequence. The states are offsets into a Buffer.
cdef struct Reading:
    # The weighted score of the finished words, and the estimate for the unfinished one.
    double settled
    double pending
    double spelling_score
    uint64_t word_hash
    size_t state
    size_t spelling_state
    # The place in the tree of spellings, or MISSING.
    uint32_t prefix
    bint in_word
    bint after_word


@cython.final
cdef class Guide:
    cdef Scorer scorer, speller
    cdef const Label[::1] labels
    cdef const Symbol[::1] symbols
    cdef const word_t[::1] tokens
    cdef word_t space
    cdef double unknown_prior, unknown_shift
    cdef Edges edges
    cdef Buffer prefixes

    cdef int begin(self, Buffer* states, Reading* reading) except -1 nogil
    cdef int follow(
        self, const Weights* weights, Buffer* states, const Reading* earlier, int last_label,
        int label, Reading* reading,
    ) except -1 nogil
    cdef int conclude(
        self, const Weights* weights, Buffer* states, const Reading* earlier, int last_label,
        Reading* reading,
    ) except -1 nogil
    cdef double most_gain(
        self, const Weights* weights, const Reading* reading, int label
    ) noexcept nogil
    cdef uint64_t future(self, const Buffer* states, const Reading* reading) noexcept nogil

    cdef const Prefix* prefix(self, uint32_t number) noexcept nogil
    cdef uint32_t walk(self, uint32_t prefix, const Label* label) noexcept nogil
    cdef double estimate(
        self, const Weights* weights, uint32_t prefix, double spelling_score
    ) noexcept nogil
    cdef int add_word(
        self, const Weights* weights, Buffer* states, Reading* reading
    ) except -1 nogil
    cdef int add_symbols(
        self, const Weights* weights, Buffer* states, const Label* label, Reading* reading
    ) except -1 nogil
    cdef int end_word(
        self, const Weights* weights, Buffer* states, const Reading* earlier, int last_label,
        Reading* reading,
    ) except -1 nogil
