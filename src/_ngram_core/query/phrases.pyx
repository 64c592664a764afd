"""Telling an unknown word from several words that were given in the place of one."""

cimport cython

from _ngram_core.text.encoder cimport Encoder

from _ngram_core.runtime import words
from _ngram_core.runtime.errors import OptionError
from _ngram_core.text import collector


cdef bint has_space(str word) noexcept:
    cdef Py_UCS4 character
    for character in word:
        if character.isspace():
            return True
    return False


@cython.final
cdef class PhraseCheck:
    """Refuses a phrase that is given as one word.

    A phrase is a string that gives other tokens in a sentence than in a list.
    """

    def __cinit__(self, make_encoder, vocabulary):
        cdef Encoder encoder = make_encoder(vocabulary)
        self.make_encoder, self.vocabulary = make_encoder, vocabulary
        self.characters = encoder.characters

    cdef int refuse(self, word) except -1:
        """Raise for a phrase, unless the model has some: then it is only an unknown one."""
        if self.has_phrases or not self.is_phrase(word):
            return 0
        if self.has_phrases is None:
            for known in self.vocabulary:
                if self.is_phrase(known):
                    self.has_phrases = True
                    return 0
            self.has_phrases = False
        unit = "character" if self.characters else "word"
        raise OptionError(
            f"{word[:80]!r} is not a single {unit}; give one {unit} at a time, give a context as "
            "one string, or use score(text, bos=False, eos=False) for a phrase"
        )

    cdef bint is_phrase(self, word) except -1:
        if not isinstance(word, str) or len(word) < 2:
            return False
        if not (self.characters or has_space(<str>word)) or word in words.MARKERS or word.isspace():
            return False
        encoder = self.make_encoder(collector.WordCollector())
        return encoder.encode_literally(word).tolist() != encoder.encode_literally([word]).tolist()
