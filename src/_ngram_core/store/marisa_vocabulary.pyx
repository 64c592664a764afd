"""The small vocabulary: the words in a marisa trie, and its key ids to ours and back."""

from marisa_trie import BinaryTrie

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from _ngram_core.runtime.words cimport UNK, word_t
from _ngram_core.store.model_bytes cimport ModelBytes, check_unchanged
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_lookup cimport Token


@cython.final
cdef class MarisaVocabulary(Vocabulary):
    """Maps words to ids and back through a marisa trie, which is opened at its first use.

    `fetch()` gives a checked snapshot: word ids by key id, key ids by word id, the trie.
    """

    cdef object fetch
    cdef object key_id, restore_key
    cdef const uint8_t[::1] section
    cdef size_t id_width
    cdef ModelBytes file

    def __cinit__(self, size_t size, size_t id_width, fetch, ModelBytes file not None):
        if not 1 <= id_width <= sizeof(word_t):
            raise ValueError("the vocabulary's id width is wrong")
        self.size = size
        self.id_width = id_width
        self.fetch = fetch
        self.file = file

    cdef int open(self) except -1:
        section = self.fetch()
        try:
            trie = BinaryTrie().map(section[(2 * self.size * self.id_width + 7) // 8 * 8:])
        except (RuntimeError, ValueError) as error:
            raise self.file.damaged("its words are not where its header says") from error
        if <size_t>len(trie) != self.size:
            raise self.file.damaged("its header miscounts the words")
        self.section = section
        self.restore_key = trie.restore_key
        self.key_id = trie.get
        return 0

    cdef word_t id_at(self, size_t position) noexcept:
        cdef word_t found = 0
        memcpy(&found, &self.section[position * self.id_width], self.id_width)
        return min(found, self.size - 1)

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        cdef size_t i
        with gil:
            if self.key_id is None:
                self.open()
            for i in range(count):
                key = self.key_id(tokens[i].text[:tokens[i].length])
                ids[i] = UNK if key is None else self.id_at(key)
        return check_unchanged(self.file)

    cdef bytes spelling(self, word_t word):
        if self.key_id is None:
            self.open()
        check_unchanged(self.file)
        return self.restore_key(self.id_at(self.size + word))
