"""A model's words, as a read-only sequence by id."""

from collections.abc import Sequence
from operator import index

from libc.stdlib cimport calloc, free

from _ngram_core.base.words cimport UNK, word_t
from _ngram_core.text.lexicon cimport INLINE_BYTES, Lexicon, Token, same_key, set_string_token


cdef enum:
    RECENT_BITS = 15
    COMMON = 1 << RECENT_BITS


cdef class Vocabulary(Lexicon):
    """The words by id: `<unk>`, `<s>`, `</s>`, then by falling frequency."""

    def __dealloc__(self):
        free(self.recent)

    cdef bytes spelling(self, word_t word):
        raise NotImplementedError

    cdef long long id_of(self, str word) except -1:
        cdef Token token
        cdef word_t found
        if self.recent == NULL:
            self.recent = <RecentWord*>calloc(1 << RECENT_BITS, sizeof(RecentWord))
            if self.recent == NULL:
                raise MemoryError()
        set_string_token(&token, word)
        cdef RecentWord* recent = self.recent + (
            (token.key.low + token.key.high) * 0x9E3779B97F4A7C15ULL >> 64 - RECENT_BITS
        )
        if same_key(recent.key, token.key):
            return recent.word
        self.look_up(&token, 1, &found)
        # Ids go by frequency, and a rare or unknown word must not displace a common one.
        if token.length <= INLINE_BYTES and (
            not 0 < recent.word < COMMON or 0 < found < recent.word
        ):
            recent.key = token.key
            recent.word = found
        return found

    def __len__(self):
        return self.size

    def __getitem__(self, item):
        if isinstance(item, slice):
            return [self.spelling(word).decode() for word in range(self.size)[item]]
        if not -<long long>self.size <= index(item) < self.size:
            raise IndexError(f"no word has id {item}; the vocabulary has {self.size}")
        return self.spelling(index(item) % <object>self.size).decode()

    def __iter__(self):
        cdef word_t word
        for word in range(self.size):
            yield self.spelling(word).decode()

    def __contains__(self, word):
        return isinstance(word, str) and (self.id_of(<str>word) != UNK or word == "<unk>")

    def __repr__(self):
        return f"<Vocabulary of {self.size} words>"

    def index(self, word):
        """Return a word's id, or raise ValueError if the model does not know it."""
        if word not in self:
            raise ValueError(f"{word!r} is not in the vocabulary")
        return self.id_of(<str>word)

    def count(self, word):
        return int(word in self)


Sequence.register(Vocabulary)
