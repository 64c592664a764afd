"""A vocabulary that grows as text is read, and its final ordering by frequency."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcmp, memcpy

from _ngram_core.runtime.bits cimport prefetch
from _ngram_core.runtime.buffer cimport Buffer, append
from _ngram_core.runtime.words cimport EOS, word_t
from _ngram_core.text.word_lookup cimport (
    INLINE_BYTES,
    Key,
    WordLookup,
    Token,
    initials_of,
    key_hash,
    same_key,
    set_unpadded_token,
)

from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.words import MARKERS, MAX_WORD_BYTES

cdef size_t LONGEST = MAX_WORD_BYTES


cdef enum:
    FIRST_CAPACITY = 64
    TOKENS_AT_ONCE = 64


# A slot of the collector's hash table, which uses linear probing.
cdef struct Slot:
    Key key  # all zeros if it is empty
    word_t word  # the id


# A word while it is being sorted by its bytes.
cdef struct Spelled:
    const uint8_t* text
    uint32_t length  # in bytes
    word_t word  # the id


cdef int by_bytes(const void* left, const void* right) noexcept nogil:
    cdef const Spelled* a = <const Spelled*>left
    cdef const Spelled* b = <const Spelled*>right
    return memcmp(a.text, b.text, min(a.length, b.length)) or (-1 if a.length < b.length else 1)


@cython.final
cdef class WordCollector(WordLookup):
    """Gives each new token the next id. The markers have their usual ids.

    Once `close` has named the id for unknown tokens, it stops growing and threads may share it.
    """

    cdef bint closed
    cdef word_t unknown
    cdef Slot* slots
    cdef size_t capacity
    cdef size_t size
    # The words' bytes end to end, and the uint32 offsets that bound each.
    cdef Buffer text
    cdef Buffer offsets

    def __cinit__(self):
        cdef uint32_t start = 0
        cdef Token token
        cdef word_t word
        cdef bytes spelling
        append(&self.offsets, &start, sizeof(start))
        self.rehash(FIRST_CAPACITY)
        for marker in MARKERS:
            spelling = marker.encode()
            set_unpadded_token(&token, spelling, len(spelling))
            self.look_up(&token, 1, &word)

    def __dealloc__(self):
        free(self.slots)
        free(self.text.data)
        free(self.offsets.data)

    def __len__(self):
        return self.size

    @property
    def text_bytes(self):
        return self.text.size

    def __getitem__(self, size_t word):
        if word >= self.size:
            raise IndexError(word)
        return self.spelling(word)[:self.length(word)].decode()

    cdef inline const uint8_t* spelling(self, word_t word) noexcept nogil:
        return self.text.data + (<uint32_t*>self.offsets.data)[word]

    cdef inline size_t length(self, word_t word) noexcept nogil:
        return self.spelling(word + 1) - self.spelling(word)

    cdef int rehash(self, size_t capacity) except -1 nogil:
        cdef Slot* slots = <Slot*>calloc(capacity, sizeof(Slot))
        cdef size_t old, at
        if slots == NULL:
            with gil:
                raise MemoryError()
        for old in range(self.capacity):
            if self.slots[old].key.high:
                at = key_hash(self.slots[old].key) & (capacity - 1)
                while slots[at].key.high:
                    at = (at + 1) & (capacity - 1)
                slots[at] = self.slots[old]
        free(self.slots)
        self.slots = slots
        self.capacity = capacity
        return 0

    cdef int add(self, Slot* slot, const Token* token) except -1 nogil:
        cdef uint32_t end = self.text.size + token.length
        if token.length == 0:
            with gil:
                raise InputError("a token is the empty string; drop it from its sentence")
        if token.length > LONGEST:
            with gil:
                raise InputError(f"a token is longer than the limit of {LONGEST >> 20} MiB")
        if end != self.text.size + token.length:
            with gil:
                raise InputError("the distinct words take more than the limit of 4 GiB")
        append(&self.text, token.text, token.length)
        append(&self.offsets, &end, sizeof(end))
        slot.key = token.key
        slot.word = self.size
        self.size += 1
        return 0

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        cdef size_t i, at
        cdef Slot* slot
        while not self.closed and 2 * (self.size + count) > self.capacity:
            self.rehash(2 * self.capacity)
        cdef size_t mask = self.capacity - 1
        for i in range(count):
            ids[i] = key_hash(tokens[i].key) & mask
            prefetch(self.slots + ids[i])
        for i in range(count):
            at = ids[i]
            while True:
                slot = self.slots + at
                if same_key(slot.key, tokens[i].key) and (
                    tokens[i].length <= INLINE_BYTES
                    or memcmp(self.spelling(slot.word), tokens[i].text, tokens[i].length) == 0
                ):
                    break
                if not slot.key.high:
                    if not self.closed:
                        self.add(slot, tokens + i)
                    break
                at = (at + 1) & mask
            ids[i] = slot.word if slot.key.high else self.unknown
        return 0

    def close(self, word_t unknown):
        self.closed = True
        self.unknown = unknown

    def ids_of(self, const uint8_t[::1] text, const uint32_t[::1] offsets):
        """Look up, or add, words that are given as `spellings` returns them."""
        cdef word_t[::1] ids = np.empty(len(offsets) - 1, np.uint32)
        cdef Token tokens[TOKENS_AT_ONCE]
        cdef Py_ssize_t i, count, first = 0
        with nogil:
            while first < len(ids):
                count = min(len(ids) - first, <Py_ssize_t>TOKENS_AT_ONCE)
                for i in range(first, first + count):
                    set_unpadded_token(
                        tokens + (i - first), &text[0] + offsets[i], offsets[i + 1] - offsets[i]
                    )
                self.look_up(tokens, count, &ids[first])
                first += count
        return np.asarray(ids)

    def rank(self, const double[::1] counts):
        """Return the ids in their final order: markers, then by falling count, ties by bytes."""
        cdef uint64_t[::1] initials = np.empty(self.size, np.uint64)
        cdef size_t i, word, first = EOS + 1
        for word in range(self.size):
            initials[word] = initials_of(self.spelling(word), self.length(word))
        # Numpy sorts numbers quickly, which leaves only the words that begin alike.
        ranked = np.argsort(initials[first:]) + first
        ranked = ranked[np.argsort(-np.asarray(counts)[ranked], kind="stable")]
        cdef word_t[::1] order = np.append(np.arange(first), ranked).astype(np.uint32)
        cdef uint8_t[::1] room = np.empty(self.size * sizeof(Spelled), np.uint8)
        cdef Spelled* run = <Spelled*>&room[0]
        cdef size_t size
        with nogil:
            while first < self.size:
                size = 0
                for i in range(first, self.size):
                    word = order[i]
                    if size and (
                        initials[word] != initials[order[first]]
                        or counts[word] != counts[order[first]]
                    ):
                        break
                    run[size] = Spelled(self.spelling(word), self.length(word), word)
                    size += 1
                qsort(run, size, sizeof(Spelled), by_bytes)
                for i in range(size):
                    order[first + i] = run[i].word
                first += size
        return np.asarray(order)

    def spellings(self, const word_t[::1] words):
        """Return these words' bytes end to end, and the offsets that bound each."""
        cdef uint8_t[::1] text = np.empty(self.text.size, np.uint8)
        cdef uint32_t[::1] offsets = np.zeros(len(words) + 1, np.uint32)
        cdef Py_ssize_t i
        for i in range(len(words)):
            memcpy(&text[offsets[i]], self.spelling(words[i]), self.length(words[i]))
            offsets[i + 1] = offsets[i] + self.length(words[i])
        return np.asarray(text[:offsets[len(words)]]), np.asarray(offsets)
