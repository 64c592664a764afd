"""A model's words, as a read-only sequence by id."""

from collections.abc import Sequence
from operator import index

import numpy as np

from libc.stdint cimport uint64_t

from _ngram_core.runtime.words cimport UNK, word_t
from _ngram_core.text.word_lookup cimport WordLookup, Token, initials_of, set_string_token


cdef class Vocabulary(WordLookup):
    """A model's words, as a read-only sequence by id. `Model.vocabulary` gives it.

    The ids 0, 1 and 2 are `<unk>`, `<s>` and `</s>`. The words follow, the commonest first. `in`
    and `index` look a word up without a search, and take it as it is, without normalising it.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> len(model.vocabulary), model.vocabulary[3], "dog" in model.vocabulary
    (9, 'cat', True)
    """

    cdef bytes spelling(self, word_t word):
        raise NotImplementedError

    cdef long long id_of(self, str word) except -1:
        cdef Token token
        cdef word_t found
        set_string_token(&token, word)
        self.look_up(&token, 1, &found)
        return found

    cdef starting_like(self, bytes prefix):
        """Return the ids, ascending, of all words that share the prefix's first 8 bytes."""
        cdef uint64_t[::1] initials
        cdef word_t word
        if self.initials is None:
            initials = np.empty(self.size, np.uint64)
            for word in range(self.size):
                spelling = self.spelling(word)
                initials[word] = initials_of(spelling, len(spelling))
            self.by_initials = np.argsort(initials).astype(np.uint32)
            self.initials = initials.base[self.by_initials]
        cdef bytes last = prefix + b"\xff" * 8
        first = self.initials.searchsorted(np.uint64(initials_of(prefix, len(prefix))))
        stop = self.initials.searchsorted(np.uint64(initials_of(last, 8)), "right")
        return np.sort(self.by_initials[first:stop])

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
        """Return a word's id.

        Parameters
        ----------
        word : str
            The word as the model spells it.

        Returns
        -------
        int
            Its position in the vocabulary.

        Raises
        ------
        ValueError
            If the model does not know the word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.vocabulary.index("cat")
        3
        """
        if word not in self:
            raise ValueError(f"{word!r} is not in the vocabulary")
        return self.id_of(<str>word)

    def count(self, word):
        """Return how often a word is listed. For its count in the text, use `Model.count`.

        Parameters
        ----------
        word : str
            The word as the model spells it.

        Returns
        -------
        int
            1 if the model knows the word, and otherwise 0.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> model.vocabulary.count("cat"), model.vocabulary.count("bird")
        (1, 0)
        """
        return int(word in self)


Sequence.register(Vocabulary)
