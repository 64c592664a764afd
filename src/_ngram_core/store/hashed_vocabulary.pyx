"""The quick vocabulary: a hash table whose keys spell most words out, so one read finds them."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.words cimport UNK, word_t
from _ngram_core.store.buckets cimport (
    PAYLOAD,
    Bucket,
    Buckets,
    BucketSection,
    HashTable,
    checked_bucket,
    claim_entry,
    make_table,
    may_have_overflowed,
    read_stream,
    scaled_hash,
)
from _ngram_core.store.model_bytes cimport ModelBytes, check_unchanged, report_damage
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_lookup cimport (
    INLINE_BYTES, Key, Token, key_hash, same_key, set_unpadded_token
)


cdef enum:
    CAPACITY = 3


# A Bucket whose entries are words and their ids. An empty entry has the id of <unk>, which is 0.
cdef struct WordBucket:
    Key keys[3]
    word_t words[3]
    uint8_t check_low
    uint8_t overflow_filter
    uint16_t check_high


WORDS_PER_BUCKET = CAPACITY


def place_words(
    const uint8_t[::1] text,
    const uint32_t[::1] offsets,
    const word_t[::1] pending,
    uint8_t[::1] overflowed,
    uint8_t[:, ::1] rows,
    int table_number,
):
    """Fill one table, and flag the words that find no room."""
    cdef HashTable table = make_table(table_number, 0, rows.shape[0])
    cdef Py_ssize_t i
    cdef Token token
    cdef WordBucket* bucket
    cdef uint64_t hash
    cdef word_t word
    cdef int entry
    with nogil:
        for i in range(len(pending)):
            word = pending[i]
            set_unpadded_token(&token, &text[offsets[word]], offsets[word + 1] - offsets[word])
            hash = key_hash(token.key)
            bucket = <WordBucket*>&rows[scaled_hash(&table, hash), 0]
            entry = claim_entry(<Bucket*>bucket, CAPACITY, hash)
            if entry < 0:
                overflowed[i] = True
            else:
                bucket.keys[entry] = token.key
                bucket.words[entry] = word


@cython.final
cdef class HashedVocabulary(Vocabulary):
    """Maps words to ids through a hash table, and ids to words through their spellings."""

    cdef Buckets words
    # size + 1 offsets, and after them the text that they point into.
    cdef Buckets spellings
    cdef tuple sections
    cdef bint text_is_found

    def __cinit__(
        self, size_t size, BucketSection table not None, BucketSection spellings not None
    ):
        if not table.buckets.table_count:
            raise ValueError("the vocabulary has no table")
        self.size = size
        self.words = table.buckets
        self.spellings = spellings.buckets
        self.sections = table, spellings

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        cdef Buckets words = self.words
        cdef HashTable table = words.tables[0]
        cdef const WordBucket* bucket
        cdef Key key
        cdef word_t word
        cdef size_t i
        for i in range(count):
            ids[i] = scaled_hash(&table, key_hash(tokens[i].key))
            prefetch(words.data + ids[i])
        for i in range(count):
            bucket = <const WordBucket*>checked_bucket(&words, ids[i])
            key = tokens[i].key
            # At most one key matches. Masks pick its id without a branch.
            word = (
                (bucket.words[0] & -<word_t>same_key(bucket.keys[0], key))
                | (bucket.words[1] & -<word_t>same_key(bucket.keys[1], key))
                | (bucket.words[2] & -<word_t>same_key(bucket.keys[2], key))
            )
            if ((word == UNK) & (bucket.overflow_filter != 0)) | (tokens[i].length > INLINE_BYTES):
                word = self.search(tokens + i)
            if word >= self.size:
                report_damage(words.file)
            ids[i] = word
        return check_unchanged(<ModelBytes>words.file)

    cdef long long search(self, const Token* token) except -1 nogil:
        """The whole look-up, for the few tokens that are long or may have overflowed."""
        cdef uint64_t hash = key_hash(token.key)
        cdef const HashTable* table
        cdef const WordBucket* bucket
        cdef int number, entry
        for number in range(self.words.table_count):
            table = self.words.tables + number
            bucket = <const WordBucket*>checked_bucket(
                &self.words, table.first + scaled_hash(table, hash)
            )
            for entry in range(CAPACITY):
                if same_key(bucket.keys[entry], token.key) and (
                    token.length <= INLINE_BYTES or self.spells(bucket.words[entry], token)
                ):
                    return bucket.words[entry]
            if not may_have_overflowed(<const Bucket*>bucket, hash):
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
