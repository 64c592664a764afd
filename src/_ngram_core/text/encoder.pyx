"""Sentences to word ids, for training and scoring alike.

`stage` copies the input while it holds the GIL; `encode` splits it, looks the tokens up and adds
the sentence markers without the GIL.
"""

import re
from collections.abc import Mapping, Set

import numpy as np

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyIndex_Check
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcmp, memmove

from _ngram_core.runtime.buffer cimport append, push, reserve
from _ngram_core.runtime.digits cimport NUMBER_BYTES, put_integer
from _ngram_core.runtime.words cimport BOS, EOS, UNK, word_t
from _ngram_core.text.word_lookup cimport (
    PyUnicode_IS_ASCII, Token, WordLookup, set_token, set_unpadded_token, utf8_of
)
from _ngram_core.text.splitter cimport PADDING, Scan, scan_is_done, scan_words, start_scan
from _ngram_core.text.unicode_spaces cimport blank_unicode_spaces, is_ascii_space

from _ngram_core.runtime.errors import InputError, OptionError

HAS_SPACE = re.compile(r"\s", re.ASCII).search


cdef enum PieceKind:
    # Still to be split into tokens.
    TEXT = 1
    TOKEN = 2
    # Its value is in `offset`.
    INTEGER = 4
    ENDS_SENTENCE = 8


# One item of staged input.
cdef struct Piece:
    uint64_t offset  # where its bytes start in `text`
    size_t length
    int kind  # PieceKind flags


# The tokens of one sentence, before its markers are added.
cdef struct Body:
    size_t end  # where they end in `bare_ids`
    bint has_gaps  # whether spaces are among the tokens


# A character model's token for white space, padded as `set_token` needs.
cdef const uint8_t* GAP = b"                "


cdef inline bint is_marker(const uint8_t* text, size_t length) noexcept nogil:
    return text[0] == ord("<") and (
        (length == 3 and memcmp(text, b"<s>", 3) == 0)
        or (length == 4 and memcmp(text, b"</s>", 4) == 0)
        or (length == 5 and memcmp(text, b"<unk>", 5) == 0)
    )


cdef inline bint starts_with_bos(const uint8_t* text, size_t length) noexcept nogil:
    return length >= 3 and memcmp(text, b"<s>", 3) == 0 and (
        length == 3 or is_ascii_space(text[3])
    )


cdef inline bint ends_with_eos(const uint8_t* text, size_t length) noexcept nogil:
    return length >= 4 and memcmp(text + length - 4, b"</s>", 4) == 0 and (
        length == 4 or is_ascii_space(text[length - 5])
    )


cdef list tokens_of(sentence):
    if isinstance(sentence, (bytes, bytearray, Mapping, Set)) or not hasattr(sentence, "__iter__"):
        raise TypeError(
            f"a sentence is a string or a list of tokens, not {type(sentence).__name__}"
        )
    if not isinstance(sentence, (tuple, list, np.ndarray)) and hasattr(type(sentence), "columns"):
        raise TypeError("a table is not one sentence; give it to score_batch or perplexity")
    return sentence.tolist() if isinstance(sentence, np.ndarray) else list(sentence)


@cython.final
cdef class Encoder:
    """Turns sentences into ids. It is for one thread at a time, and useless after an error.

    Integer tokens are the lookup's own ids if `id_limit` gives their number, else a tokeniser's.
    """

    def __cinit__(
        self, WordLookup lookup not None, bint characters, bint unicode_spaces, normalize,
        size_t id_limit,
    ):
        self.unicode_spaces = unicode_spaces
        self.normalize = normalize
        self.id_limit = id_limit
        self.lookup = lookup
        self.characters = characters

    def __dealloc__(self):
        free(self.text.data)
        free(self.pieces.data)
        free(self.bare_ids.data)
        free(self.bodies.data)
        free(self.ids.data)
        free(self.ends.data)

    def encode_block(self, block):
        """Return the block's ids, markers included, but for the last few of an unfinished line."""
        self.stage_block(block)
        with nogil:
            self.encode(ADD_BOS | ADD_EOS | SKIP_BLANK)
            self.emit_unfinished()
        return copy_ids(self)

    def encode_prompt(self, prompt):
        """Return the ids of the start of a sentence, `<s>` first."""
        self.stage(prompt)
        self.encode(ADD_BOS)
        return copy_ids(self)

    def encode_literally(self, tokens):
        """Return the ids of an n-gram or a context, with no marker added or rewritten."""
        self.stage(tokens)
        self.encode(LITERAL)
        return copy_ids(self)

    cdef int emit_unfinished(self) except -1 nogil:
        """Only the last two tokens of a line can turn out to be its end marker."""
        cdef word_t* bare = <word_t*>self.bare_ids.data
        cdef size_t count = self.bare_ids.size // sizeof(word_t)
        cdef int framing
        if count > 4:
            framing = ADD_BOS | UNFINISHED | (BEGUN * self.begun)
            self.frame(bare, count - 2, self.characters, framing)
            bare[0], bare[1] = bare[count - 2], bare[count - 1]
            self.bare_ids.size, self.begun = 2 * sizeof(word_t), True
        return 0

    cdef int stage_block(self, block) except -1:
        """A block is a list of sentences, or UTF-8 lines whose last may go on in the next block."""
        if isinstance(block, bytes):
            if self.normalize is not None:
                block = self.normalized(block.decode()).encode()
            return self.stage_lines(<bytes>block, len(block))
        for sentence in block:
            self.stage(sentence)
        return 0

    cdef int stage(self, sentence) except -1:
        if isinstance(sentence, str):
            text = sentence if self.normalize is None else self.normalized(<str>sentence)
            if PyUnicode_IS_ASCII(text):
                return self.stage_text(<str>text, TEXT | ENDS_SENTENCE)
            start = self.text.size
            self.stage_text(<str>text, TEXT | ENDS_SENTENCE)
            return self.blank_spaces_from(start)
        for token in <list>sentence if type(sentence) is list else tokens_of(sentence):
            if not isinstance(token, str):
                self.stage_integer(token)
            elif self.normalize is None:
                self.stage_text(<str>token, TOKEN)
            else:
                self.stage_normalized(<str>token)
        (<Piece*>push(&self.pieces, sizeof(Piece)))[0] = Piece(0, 0, ENDS_SENTENCE)
        return 0

    cdef normalized(self, str text):
        """Spaces come first: with punctuation set apart, one might seem to stand alone."""
        cdef Py_ssize_t length
        cdef size_t start = self.text.size
        cdef const uint8_t* utf8
        if self.unicode_spaces and not PyUnicode_IS_ASCII(text):
            utf8 = utf8_of(text, &length)
            append(&self.text, utf8, length)
            if self.blank_spaces_from(start):
                text = (<char*>self.text.data)[start:self.text.size].decode("utf-8")
            self.text.size = start
        return self.normalize(text)

    cdef int stage_normalized(self, str token) except -1:
        """A word that normalising takes apart becomes several tokens, as it would in a string."""
        cdef str text = self.normalize(token)
        if self.characters:
            for character in (text.strip(" ") or " ") if len(token) == 1 else [text]:
                self.stage_text(character, TOKEN)
            return 0
        return self.stage_text(text, TOKEN if not token or HAS_SPACE(token) else TEXT)

    cdef int stage_integer(self, token) except -1:
        if not PyIndex_Check(token):
            raise TypeError(f"a token is a string or an integer, not {type(token).__name__}")
        cdef int overflow
        cdef long long number = PyLong_AsLongLongAndOverflow(token, &overflow)
        if self.id_limit and <uint64_t>number >= self.id_limit:
            raise OptionError(f"no word has id {token}; the vocabulary has {self.id_limit}")
        if number < 0:
            raise InputError(f"the token {token} is negative or too large; drop any padding")
        self.saw_integers = True
        (<Piece*>push(&self.pieces, sizeof(Piece)))[0] = Piece(number, 0, INTEGER)
        return 0

    cdef int add_integer(self, uint64_t number) except -1 nogil:
        if self.id_limit:
            self.flush()
            (<word_t*>push(&self.bare_ids, sizeof(word_t)))[0] = number
            return 0
        # A tokeniser's integer is a word like any other, spelled in decimal.
        cdef uint8_t* digits = self.digits + NUMBER_BYTES * self.pending_count
        return self.add_token(digits, put_integer(digits, number))

    cdef int stage_text(self, str text, int kind) except -1:
        cdef Py_ssize_t length
        cdef const uint8_t* utf8 = utf8_of(text, &length)
        (<Piece*>push(&self.pieces, sizeof(Piece)))[0] = Piece(self.text.size, length, kind)
        return append(&self.text, utf8, length)

    cdef int stage_lines(self, const uint8_t* text, size_t length) except -1 nogil:
        cdef size_t start = 0
        cdef const uint8_t* newline
        cdef Piece* piece
        while start < length:
            newline = <const uint8_t*>memchr(text + start, ord("\n"), length - start)
            piece = <Piece*>push(&self.pieces, sizeof(Piece))
            if newline == NULL:
                piece[0] = Piece(self.text.size + start, length - start, TEXT)
            else:
                piece[0] = Piece(
                    self.text.size + start, newline - text - start, TEXT | ENDS_SENTENCE
                )
            start += piece.length + 1
        append(&self.text, text, length)
        return self.blank_spaces_from(self.text.size - length)

    cdef int blank_spaces_from(self, size_t start) except -1 nogil:
        """Return whether the staged text had non-ASCII spaces that separate words."""
        if not self.unicode_spaces:
            return False
        reserve(&self.text, PADDING)
        return blank_unicode_spaces(self.text.data + start, self.text.size - start)

    cdef int encode(self, int framing) except -1 nogil:
        """Replace `ids` and `ends` with the staged sentences."""
        cdef const Piece* piece = <const Piece*>self.pieces.data
        cdef const uint8_t* text
        cdef size_t _, length, start = 0
        self.ids.size = self.ends.size = 0
        reserve(&self.ids, 0)
        reserve(&self.text, PADDING)
        reserve(&self.bare_ids, 0)
        for _ in range(self.pieces.size // sizeof(Piece)):
            if piece.kind & INTEGER:
                self.add_integer(piece.offset)
            elif piece.kind & TOKEN:
                self.add_token(self.text.data + piece.offset, piece.length)
            elif piece.kind & TEXT:
                text, length = self.text.data + piece.offset, piece.length
                # Files joined end to end have a byte order mark at the start of any line.
                if length >= 3 and memcmp(text, b"\xef\xbb\xbf", 3) == 0:
                    text += 3
                    length -= 3
                if self.characters:
                    self.split_characters(text, length, framing)
                else:
                    self.split_words(text, length)
            if piece.kind & ENDS_SENTENCE:
                self.body_start = self.token_count()
                (<Body*>push(&self.bodies, sizeof(Body)))[0] = Body(
                    self.body_start, self.characters and (piece.kind & TEXT)
                )
            piece += 1
        self.flush()

        cdef const Body* body = <const Body*>self.bodies.data
        cdef word_t* bare = <word_t*>self.bare_ids.data
        for _ in range(self.bodies.size // sizeof(Body)):
            self.frame(
                bare + start, body.end - start, body.has_gaps, framing | (BEGUN * self.begun)
            )
            self.begun = False
            start = body.end
            body += 1
        # What is left belongs to a line that goes on in the next block.
        self.bare_ids.size -= start * sizeof(word_t)
        if start and self.bare_ids.size:
            memmove(bare, bare + start, self.bare_ids.size)
        self.text.size = self.pieces.size = self.bodies.size = self.body_start = 0
        return 0

    cdef inline size_t token_count(self) noexcept nogil:
        return self.bare_ids.size // sizeof(word_t) + self.pending_count

    cdef int flush(self) except -1 nogil:
        cdef size_t count = self.pending_count
        if not count:
            return 0
        self.pending_count = 0
        return self.lookup.look_up(
            self.pending, count, <word_t*>push(&self.bare_ids, count * sizeof(word_t))
        )

    cdef inline int add_token(self, const uint8_t* text, size_t length) except -1 nogil:
        set_token(self.pending + self.pending_count, text, length)
        self.pending_count += 1
        return self.flush() if self.pending_count >= LOOKUP_BATCH else 0

    cdef int split_words(self, const uint8_t* text, size_t length) except -1 nogil:
        cdef Scan scan = start_scan(text, length)
        while not scan_is_done(&scan):
            self.pending_count += scan_words(&scan, self.pending + self.pending_count)
            if self.pending_count >= LOOKUP_BATCH:
                self.flush()
        return 0

    cdef int find_ascii_ids(self) except -1 nogil:
        cdef uint8_t character, spelling
        cdef Token token
        for character in range(ASCII_CHARACTERS):
            spelling = ord(" ") if is_ascii_space(character) else character
            set_unpadded_token(&token, &spelling, 1)
            self.lookup.look_up(&token, 1, self.ascii_ids + character)
        self.has_ascii_ids = True
        return 0

    cdef int add_plain_characters(
        self, const uint8_t* text, size_t length, int framing
    ) except -1 nogil:
        """Do as `split_characters` does if the text is ASCII without markers, and say if it was."""
        if not self.has_ascii_ids:
            self.find_ascii_ids()
        self.flush()
        cdef word_t* out = <word_t*>reserve(&self.bare_ids, length * sizeof(word_t))
        cdef bint is_space, after_space = (
            self.token_count() == self.body_start and (framing & ADD_BOS) != 0
        )
        cdef size_t i, count = 0
        for i in range(length):
            if text[i] >= ASCII_CHARACTERS or text[i] == ord("<"):
                return False
            out[count], is_space = self.ascii_ids[text[i]], is_ascii_space(text[i])
            count += not (is_space & after_space)
            after_space = is_space
        if count and after_space and (framing & ADD_EOS):
            count -= 1
        self.bare_ids.size += count * sizeof(word_t)
        return True

    cdef int split_characters(
        self, const uint8_t* text, size_t length, int framing
    ) except -1 nogil:
        """A run of white space is one token, except at an end where a marker will stand."""
        cdef size_t start, size, at = 0
        while length and text[length - 1] in b"\r\n":
            length -= 1
        # Only a finished vocabulary can be asked for every character beforehand.
        if self.id_limit and self.add_plain_characters(text, length, framing):
            return 0
        while at < length:
            start = at
            if is_ascii_space(text[at]):
                while at < length and is_ascii_space(text[at]):
                    at += 1
                if self.token_count() == self.body_start and (
                    (framing & ADD_BOS) or starts_with_bos(text + at, length - at)
                ):
                    continue
                if at < length or not ((framing & ADD_EOS) or ends_with_eos(text, start)):
                    self.add_token(GAP, 1)
                continue
            while at < length and not is_ascii_space(text[at]):
                at += 1
            if is_marker(text + start, at - start):
                self.add_token(text + start, at - start)
                continue
            while start < at:
                # The first byte of a UTF-8 character tells its length.
                size = 1 + (text[start] >= 0xC0) + (text[start] >= 0xE0) + (text[start] >= 0xF0)
                self.add_token(text + start, size)
                start += size
        return 0

    cdef int frame(self, const word_t* body, size_t length, bint gaps, int framing) except -1 nogil:
        """Append one sentence to `ids`, with its markers."""
        cdef bint bos = (framing & (ADD_BOS | BEGUN)) == ADD_BOS, eos = (framing & ADD_EOS) != 0
        cdef size_t i, marker_length
        # With `gaps`, the space that sets a marker apart from the text goes with the marker.
        cdef bint strips = gaps or not (framing & LITERAL)
        if length and body[0] == BOS and strips and not (framing & BEGUN):
            marker_length = min(length, <size_t>1 + gaps)
            bos = True
            body += marker_length
            length -= marker_length
        if length and body[length - 1] == EOS and strips and not (framing & UNFINISHED):
            eos = True
            length -= min(length, <size_t>1 + gaps)
        if length == 0 and (framing & (SKIP_BLANK | BEGUN)) == SKIP_BLANK:
            return 0

        cdef word_t* out = <word_t*>push(&self.ids, (bos + length + eos) * sizeof(word_t))
        cdef word_t last_rewritten = UNK if framing & LITERAL else EOS
        if bos:
            out[0] = BOS
            out += 1
        for i in range(length):
            out[i] = UNK if body[i] <= last_rewritten else body[i]
        if eos:
            out[length] = EOS
        (<size_t*>push(&self.ends, sizeof(size_t)))[0] = self.ids.size // sizeof(word_t)
        return 0


cdef copy_ids(Encoder encoder):
    return np.frombuffer(encoder.ids.data[:encoder.ids.size], np.uint32)
