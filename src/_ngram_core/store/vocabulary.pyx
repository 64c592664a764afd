"""A model's words, as a read-only sequence by id."""

from collections.abc import Sequence
from operator import index

from _ngram_core.base.words cimport UNK, word_t
from _ngram_core.text.lexicon cimport Lexicon, Token, set_string_token


cdef class Vocabulary(Lexicon):
    """The words by id: `<unk>`, `<s>`, `</s>`, then by falling frequency."""

    cdef bytes spelling(self, word_t word):
        raise NotImplementedError

    cdef long long id_of(self, str word) except -1:
        cdef Token token
        cdef word_t found
        set_string_token(&token, word)
        self.look_up(&token, 1, &found)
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
