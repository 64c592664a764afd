cimport cython
from libc.stdint cimport uint8_t, uint64_t

from _ngram_core.runtime.buffer cimport Buffer
from _ngram_core.runtime.digits cimport NUMBER_BYTES
from _ngram_core.runtime.words cimport word_t
from _ngram_core.text.word_lookup cimport MOST_TOKENS, WordLookup, Token
from _ngram_core.text.splitter cimport WORDS_PER_SCAN


cdef enum:
    # Tokens that are looked up together, so that their cache misses overlap.
    LOOKUP_BATCH = MOST_TOKENS - WORDS_PER_SCAN
    ASCII_CHARACTERS = 128


# What to do at the two ends of a sentence.
cdef enum Framing:
    ADD_BOS = 1
    ADD_EOS = 2
    SKIP_BLANK = 4
    # Markers stand for themselves wherever they are.
    LITERAL = 8
    # The sentence has begun in an earlier block, or will end in a later one.
    BEGUN = 16
    UNFINISHED = 32


@cython.final
cdef class Encoder:
    cdef WordLookup lookup
    # Whether each character is a token.
    cdef bint characters
    # Whether non-ASCII spaces separate words too.
    cdef bint unicode_spaces
    cdef object normalize
    # The vocabulary's size if integer tokens are its ids, and otherwise 0.
    cdef size_t id_limit
    cdef readonly bint saw_integers

    # The id of each ASCII character, once `has_ascii_ids`. Any white space has that of a space.
    cdef word_t ascii_ids[ASCII_CHARACTERS]
    cdef bint has_ascii_ids

    # Staged input: its UTF-8, and a Piece for each string or integer.
    cdef Buffer text
    cdef Buffer pieces
    # Its ids before markers are added, a Body for each sentence, and where the next one starts.
    cdef Buffer bare_ids
    cdef Buffer bodies
    cdef size_t body_start
    # Whether the first sentence began in an earlier block.
    cdef bint begun
    # Tokens that wait for their look-up, and the spellings of the integers among them.
    cdef Token pending[MOST_TOKENS]
    cdef uint8_t digits[LOOKUP_BATCH * NUMBER_BYTES]
    cdef size_t pending_count

    # The result: word ids, and a size_t for where each sentence ends in them.
    cdef Buffer ids
    cdef Buffer ends

    cdef int stage(self, sentence) except -1
    cdef int stage_block(self, block) except -1
    cdef int encode(self, int framing) except -1 nogil

    cdef int blank_spaces_from(self, size_t start) except -1 nogil
    cdef int emit_unfinished(self) except -1 nogil
    cdef int stage_lines(self, const uint8_t* text, size_t length) except -1 nogil
    cdef int stage_text(self, str text, int kind) except -1
    cdef normalized(self, str text)
    cdef int stage_normalized(self, str token) except -1
    cdef int stage_integer(self, token) except -1
    cdef int add_integer(self, uint64_t number) except -1 nogil
    cdef int flush(self) except -1 nogil
    cdef size_t token_count(self) noexcept nogil
    cdef int add_token(self, const uint8_t* text, size_t length) except -1 nogil
    cdef int split_words(self, const uint8_t* text, size_t length) except -1 nogil
    cdef int find_ascii_ids(self) except -1 nogil
    cdef int add_plain_characters(
        self, const uint8_t* text, size_t length, int framing
    ) except -1 nogil
    cdef int split_characters(
        self, const uint8_t* text, size_t length, int framing
    ) except -1 nogil
    cdef int frame(self, const word_t* body, size_t length, bint gaps, int framing) except -1 nogil
