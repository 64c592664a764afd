cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.words cimport word_t
from _ngram_core.search.ctc.hotword_scorer cimport HotwordScorer, HotwordState
from _ngram_core.search.ctc.lm_scorer cimport LMScorer, LMState, LMWeights
from _ngram_core.search.ctc.word_list cimport WordList, WordListState


cdef enum LabelFlag:
    # The blank, or a control label.
    SILENT = 1
    # It does nothing but end a word.
    DELIMITER = 2
    # No word is under way after it.
    ENDS_WORD = 4
    # The next label's leading space is dropped.
    JOINS_NEXT = 8
    # It writes something that the language model knows nothing about.
    FOREIGN_LABEL = 16
    # It writes a sign, a digit or an unseen letter, about which the model knows little.
    UNFAMILIAR = 32


# A label writes the bytes `first:stop`.
cdef struct Label:
    uint32_t flags
    uint32_t first
    uint32_t stop
    # For a model of labels, the label's id in it. MISSING if the model does not score it.
    word_t token


# All that the scorers know about a sequence of labels. In memory, the LM state follows it.
cdef struct TextState:
    # All that is added to the acoustic score, as a natural log.
    double score
    # The cost of bytes that were not UTF-8.
    double broken_bytes
    uint64_t recombination_key
    HotwordState hotwords
    WordListState word_list
    # With the LM state, in bytes.
    uint32_t size
    # A character of which `missing_bytes` bytes are yet to come.
    uint32_t partial_character
    uint8_t missing_bytes
    uint8_t joins_next
    # The lexicon lets the text end here.
    uint8_t may_end


@cython.final
cdef class TextScorer:
    cdef const Label* labels
    cdef const uint8_t* text
    cdef readonly size_t label_count
    cdef LMScorer lm
    cdef LMWeights weights
    cdef HotwordScorer hotwords
    cdef WordList word_list
    cdef Buffer characters
    cdef object owners

    cdef int begin(self, Buffer* arena, object context) except -1
    cdef int extend(
        self, Buffer* arena, size_t parent, uint32_t label, bint overrules, double least_gain
    ) except -1 nogil
    cdef int conclude(self, Buffer* arena, size_t parent, double* language) except -1 nogil
    cdef size_t decode_bytes(self, TextState* state, const Label* label) noexcept nogil
    cdef int push_copy(self, Buffer* arena, size_t parent, const TextState* state) except -1 nogil
    cdef void add_up(self, Buffer* arena, size_t offset) noexcept nogil


cdef inline TextState* state_at(const Buffer* arena, size_t offset) noexcept nogil:
    return <TextState*>(arena.data + offset)
