"""The small vocabulary, which trie files have: the words' text, and a hash table of bare ids.

It takes about 7 bytes for each word beside its text. A look-up reads the table, the word's offset
and its text. But ids go by frequency, so the last two are mostly in the processor's cache.
"""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from _ngram_core.runtime.bits cimport prefetch, publish, published
from _ngram_core.runtime.words cimport UNK, word_t
from _ngram_core.store.model_bytes cimport ModelBytes, check_unchanged, report_damage
from _ngram_core.store.packed cimport (
    CHECKED_BYTES, Bytes, byte_at, bytes_of, checksum, low_bits, packed_at, put_bits, width_of
)
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.word_lookup cimport (
    INLINE_BYTES, MOST_TOKENS, Token, key_hash, same_key, set_token, set_unpadded_token
)


cdef enum:
    # An entry of the table is an id, and above it so many bits of its word's hash.
    TAG_BITS = 4
    # `set_token` reads so many bytes, however short the word.
    TEXT_PADDING = 16


# Where the section's three arrays lie.
cdef struct Layout:
    size_t slots  # In the table, where 0 is an empty one. <unk> has none.
    int id_bits
    int offset_bits
    size_t text_bytes
    # In bytes from the section's start. The table comes first.
    size_t offsets_start
    size_t text_start
    size_t end


# One word's way through the table.
cdef struct Search:
    uint64_t tag
    size_t slot  # The next to read.
    size_t slots_left  # A forged table may have no empty slot to end the search.


cdef Layout layout_for(size_t words, size_t text_bytes) noexcept nogil:
    cdef Layout layout
    layout.slots = words + words // 4 + 1
    layout.id_bits, layout.offset_bits = width_of(words), width_of(text_bytes)
    layout.text_bytes = text_bytes
    layout.offsets_start = (layout.slots * (layout.id_bits + TAG_BITS) + 7) // 8
    layout.text_start = layout.offsets_start + ((words + 1) * layout.offset_bits + 7) // 8
    layout.end = layout.text_start + text_bytes + TEXT_PADDING
    layout.end += -layout.end % CHECKED_BYTES
    return layout


cdef inline size_t home_slot(const Layout* layout, uint64_t hash) noexcept nogil:
    return ((hash >> 33) * layout.slots) >> 31


cdef inline size_t next_slot(const Layout* layout, size_t slot) noexcept nogil:
    return slot + 1 if slot + 1 < layout.slots else 0


def pack_vocabulary(const uint8_t[::1] text not None, const uint32_t[::1] offsets not None):
    """Return the section, the length of its text, and its checksum.

    Frequent words are placed first, so they are the quickest to find.
    """
    cdef size_t word, slot, words = len(offsets) - 1
    cdef Layout layout = layout_for(words, len(text))
    cdef uint8_t[::1] section = np.zeros(layout.end, np.uint8)
    cdef uint8_t* start = &section[0]
    cdef Bytes table = bytes_of(section)
    cdef int entry_bits = layout.id_bits + TAG_BITS
    cdef uint64_t hash, tag
    cdef Token token
    cdef const uint8_t* spelled = bytes_of(text).data
    with nogil:
        for word in range(1, words):
            set_unpadded_token(&token, spelled + offsets[word], offsets[word + 1] - offsets[word])
            hash = key_hash(token.key)
            slot = home_slot(&layout, hash)
            while packed_at(table, slot, entry_bits):
                slot = next_slot(&layout, slot)
            tag = hash & low_bits(TAG_BITS)
            put_bits(start, slot * entry_bits, word | (tag << layout.id_bits))
        for word in range(words + 1):
            put_bits(start + layout.offsets_start, word * layout.offset_bits, offsets[word])
        if layout.text_bytes:
            memcpy(start + layout.text_start, spelled, layout.text_bytes)
    return section.base, layout.text_bytes, checksum(table)


@cython.final
cdef class CompactVocabulary(Vocabulary):
    """Maps words to ids and back. Its section is checked at its first use.

    `packed` is what `pack_vocabulary` returns. For a file of format 1, it is a function that makes
    that at the first use.
    """

    cdef object packed
    cdef bint is_format_1
    cdef ModelBytes file
    cdef Layout layout
    cdef Bytes stored
    cdef uint64_t expected_checksum
    # NULL until the section has been checked.
    cdef void* checked

    def __cinit__(self, size_t size, packed, ModelBytes file not None):
        self.size, self.packed, self.file = size, packed, file
        self.is_format_1 = callable(packed)
        if not self.is_format_1:
            self.use(packed)

    cdef int use(self, packed) except -1:
        section, text_bytes, self.expected_checksum = packed
        cdef Bytes stored = bytes_of(section)
        self.layout = layout_for(self.size, text_bytes)
        if self.layout.end != stored.size:
            raise ValueError("the vocabulary has another size than its header says")
        self.packed, self.stored = packed, stored
        return 0

    cdef int rebuild(self) except -1 with gil:
        """This is apart because a function with a Python variable takes the GIL at every exit."""
        packed = self.packed() if callable(self.packed) else None
        # Another thread may have done this while that call let it run.
        return self.use(packed) if callable(self.packed) else 0

    cdef int check(self) except -1 nogil:
        if published(&self.checked) != NULL:
            return 0
        if self.is_format_1:
            self.rebuild()
        cdef Token first
        self.spell(UNK, &first)
        # The first word shows that the header's sizes put the arrays where they are.
        if checksum(self.stored) != self.expected_checksum or not (
            first.length == 5 and memcmp(first.text, b"<unk>", 5) == 0
        ):
            report_damage(<void*>self.file)
        publish(&self.checked, <void*>self)
        return 0

    cdef inline Bytes array_at(self, size_t start) noexcept nogil:
        return Bytes(self.stored.data + start, self.stored.size - start)

    cdef inline void spell(self, size_t word, Token* token) noexcept nogil:
        """Any number gives some part of the text."""
        cdef Bytes offsets = self.array_at(self.layout.offsets_start)
        cdef int width = self.layout.offset_bits
        cdef size_t stop = min(packed_at(offsets, word + 1, width), self.layout.text_bytes)
        cdef size_t start = min(packed_at(offsets, word, width), stop)
        token.text = self.stored.data + self.layout.text_start + start
        token.length = stop - start

    cdef inline word_t next_candidate(self, Search* search) noexcept nogil:
        """Return the next id whose tag fits the word's, or UNK at an empty slot."""
        cdef int id_bits = self.layout.id_bits
        cdef uint64_t entry
        while search.slots_left:
            entry = packed_at(self.stored, search.slot, id_bits + TAG_BITS)
            search.slot = next_slot(&self.layout, search.slot)
            search.slots_left -= 1
            if (entry == 0) | ((entry >> id_bits) == search.tag):
                return min(entry & low_bits(id_bits), self.size - 1)
        return UNK

    cdef inline bint is_spelled(self, word_t word, const Token* token) noexcept nogil:
        cdef Token stored
        self.spell(word, &stored)
        if token.length > INLINE_BYTES:
            if stored.length != token.length:
                return False
            return memcmp(stored.text, token.text, token.length) == 0
        set_token(&stored, stored.text, min(stored.length, <size_t>INLINE_BYTES + 1))
        return same_key(stored.key, token.key)

    cdef int look_up(self, const Token* tokens, size_t count, word_t* ids) except -1 nogil:
        """Each loop fetches what the next one reads."""
        cdef Search searches[MOST_TOKENS]
        cdef uint64_t hash
        cdef size_t i, slot
        cdef Token stored
        self.check()
        cdef Bytes offsets = self.array_at(self.layout.offsets_start)
        for i in range(count):
            hash = key_hash(tokens[i].key)
            slot = home_slot(&self.layout, hash)
            searches[i] = Search(hash & low_bits(TAG_BITS), slot, self.layout.slots)
            prefetch(byte_at(self.stored, slot * (self.layout.id_bits + TAG_BITS) // 8))
        for i in range(count):
            ids[i] = self.next_candidate(searches + i)
            prefetch(byte_at(offsets, <size_t>ids[i] * self.layout.offset_bits // 8))
        for i in range(count):
            self.spell(ids[i], &stored)
            prefetch(stored.text)
        for i in range(count):
            while ids[i] != UNK and not self.is_spelled(ids[i], tokens + i):
                ids[i] = self.next_candidate(searches + i)
        return check_unchanged(self.file)

    cdef bytes spelling(self, word_t word):
        cdef Token stored
        self.check()
        self.spell(word, &stored)
        cdef bytes text = stored.text[:stored.length]
        check_unchanged(self.file)
        return text
