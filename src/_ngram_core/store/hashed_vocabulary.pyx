"""The quick vocabulary: a hash table whose lines spell most words out, so one read settles them."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.words cimport UNK, word_t
from _ngram_core.store.lines cimport (
    PAYLOAD,
    Line,
    Lines,
    LineSection,
    Tier,
    checked_line,
    claim_lane,
    make_tier,
    may_have_spilled,
    read_stream,
    scaled_hash,
)
from _ngram_core.store.model_bytes cimport ModelBytes, check_unchanged, report_damage
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.lexicon cimport (
    INLINE_BYTES,
    Key,
    Token,
    key_hash,
    same_key,
    set_unpadded_token,
)


cdef enum:
    LANES = 3


cdef struct WordLine:
    Key keys[3]
    word_t words[3]
    uint8_t check_low
    uint8_t spills
    uint16_t check_high


WORDS_PER_LINE = LANES


def place_words(
    const uint8_t[::1] text,
    const uint32_t[::1] offsets,
    const word_t[::1] pending,
    uint8_t[::1] spilled,
    uint8_t[:, ::1] rows,
    int tier_number,
):
    """Fill one tier, and flag the words that find no room."""
    cdef Tier tier = make_tier(tier_number, 0, rows.shape[0])
    cdef Py_ssize_t i
    cdef Token token
    cdef WordLine* line
    cdef uint64_t hash
    cdef word_t word
    cdef int lane
    with nogil:
        for i in range(len(pending)):
            word = pending[i]
            set_unpadded_token(&token, &text[offsets[word]], offsets[word + 1] - offsets[word])
            hash = key_hash(token.key)
            line = <WordLine*>&rows[scaled_hash(&tier, hash), 0]
            lane = claim_lane(<Line*>line, LANES, hash)
            if lane < 0:
                spilled[i] = True
            else:
                line.keys[lane] = token.key
                line.words[lane] = word


@cython.final
cdef class HashedVocabulary(Vocabulary):
    cdef Lines table
    # size + 1 offsets, and after them the text that they point into.
    cdef Lines spellings
    cdef tuple sections
    cdef bint text_is_found

    def __cinit__(self, size_t size, LineSection table not None, LineSection spellings not None):
        if not table.lines.tier_count:
            raise ValueError("the vocabulary has no table")
        self.size = size
        self.table = table.lines
        self.spellings = spellings.lines
        self.sections = table, spellings

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        cdef Lines table = self.table
        cdef Tier tier = table.tiers[0]
        cdef const WordLine* line
        cdef Key key
        cdef word_t word
        cdef size_t i
        for i in range(count):
            ids[i] = scaled_hash(&tier, key_hash(tokens[i].key))
            prefetch(table.data + ids[i])
        for i in range(count):
            line = <const WordLine*>checked_line(&table, ids[i])
            key = tokens[i].key
            word = (
                line.words[0] & -<word_t>same_key(line.keys[0], key)
                | line.words[1] & -<word_t>same_key(line.keys[1], key)
                | line.words[2] & -<word_t>same_key(line.keys[2], key)
            )
            if (word == UNK) & (line.spills != 0) | (tokens[i].length > INLINE_BYTES):
                word = self.search(tokens + i)
            if word >= self.size:
                report_damage(table.file)
            ids[i] = word
        return check_unchanged(<ModelBytes>table.file)

    cdef long long search(self, const Token* token) except -1 nogil:
        """The whole look-up, for the few tokens that are long or may have spilled."""
        cdef uint64_t hash = key_hash(token.key)
        cdef const Tier* tier
        cdef const WordLine* line
        cdef int number, lane
        for number in range(self.table.tier_count):
            tier = self.table.tiers + number
            line = <const WordLine*>checked_line(&self.table, tier.first + scaled_hash(tier, hash))
            for lane in range(LANES):
                if same_key(line.keys[lane], token.key) and (
                    token.length <= INLINE_BYTES or self.spells(line.words[lane], token)
                ):
                    return line.words[lane]
            if not may_have_spilled(<const Line*>line, hash):
                break
        return UNK

    cdef long long locate(self, word_t word, size_t* length) except -1 nogil:
        cdef uint32_t bounds[2]
        read_stream(&self.spellings, 4 * <size_t>word, sizeof(bounds), bounds)
        if not bounds[0] <= bounds[1] <= self.spellings.count * PAYLOAD:
            report_damage(self.spellings.file)
        length[0] = bounds[1] - bounds[0]
        return 4 * (self.size + 1) + bounds[0]

    cdef int spells(self, word_t word, const Token* token) except -1 nogil:
        cdef uint8_t stored[64]
        cdef size_t length, step, done = 0
        cdef size_t offset = self.locate(word, &length)
        while done < token.length:
            step = min(token.length - done, sizeof(stored))
            read_stream(&self.spellings, offset + done, step, stored)
            if memcmp(stored, token.text + done, step):
                return False
            done += step
        return True

    cdef bytes spelling(self, word_t word):
        if not self.text_is_found:
            # The header's size says where the text starts.
            if self.read(UNK) != b"<unk>":
                report_damage(self.spellings.file)
            self.text_is_found = True
        return self.read(word)

    cdef bytes read(self, word_t word):
        cdef size_t length
        cdef size_t offset = self.locate(word, &length)
        cdef bytes text = PyBytes_FromStringAndSize(NULL, length)
        read_stream(&self.spellings, offset, length, PyBytes_AS_STRING(text))
        check_unchanged(<ModelBytes>self.spellings.file)
        return text
