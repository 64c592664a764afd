"""A binary's words: those at its end, or those of a list that have the right hashes."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, cast

import numpy as np

from _ngram_core.formats.kenlm.binary_file import BinaryFile
from _ngram_core.formats.kenlm.key_set import KeySet
from _ngram_core.formats.kenlm.word_hashes import word_hashes
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import U64
from _ngram_core.runtime.errors import ArpaWarning, InputError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.notices import warn
from _ngram_core.runtime.words import MARKERS, MAX_WORD_BYTES, MISSING, UNK
from _ngram_core.text.escapes import UPPER_MARKERS, escape
from _ngram_core.text.files import BLOCK_BYTES, codec, read_text, whole_tokens, wrong_encoding
from _ngram_core.text.sources import name_of, open_file
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.word_choice import WORDS_AT_ONCE, WordList


def stored_words(file: BinaryFile, start: int, hashes: U64, encoding: str, job: Job) -> Spellings:
    """Read a word for each hash. Whatever follows them is another program's."""
    words: list[bytes] = []
    unfinished = b""
    for span in slices(file.size - start, BLOCK_BYTES):
        block = file.read(start + span.start, np.uint8, span.stop - span.start).tobytes()
        *finished, unfinished = (unfinished + block).split(b"\0", len(hashes) - len(words))
        words += finished
        job.memory.admit_vocabulary(len(words), span.stop)
        if len(words) == len(hashes):
            break
        if len(unfinished) > MAX_WORD_BYTES:
            raise file.damaged(f"a word is longer than {MAX_WORD_BYTES >> 20} MiB")
    else:
        file.require(file.size + len(hashes) - len(words))
    if words[UNK] != MARKERS[UNK].encode() or (word_hashes(words) != hashes)[1:].any():
        raise file.damaged("its words do not match their hashes")
    return _decoded(words, file.name, encoding)


def _decoded(words: list[bytes], name: str, encoding: str) -> Spellings:
    """A binary cannot be edited, so a few broken words among sound ones must not bar it."""
    decode = codec(encoding).decode
    spelled, broken, sound = [], [], 0
    for word in words:
        try:
            spelled.append(decode(word)[0])
            sound += not word.isascii()
        except UnicodeError:
            spelled.append(decode(word, "backslashreplace")[0])
            broken.append(spelled[-1][:80])
    if len(broken) > sound:
        raise wrong_encoding(f"{name}, word {broken[0]}", encoding)
    if broken:
        warn(
            f"{name}: {len(broken)} of its words are not {encoding}, and are spelled with "
            f"escapes, as in {broken[0]}",
            ArpaWarning,
        )
    return Spellings.of(spelled)


def listed_words(
    vocabulary: WordList | None, hashes: U64, name: str, encoding: str, job: Job
) -> Spellings:
    """Name each hash with a word of the list."""
    if vocabulary is None:
        raise InputError(
            f"{name} is a KenLM binary without words, as a DeepSpeech scorer is; give its word "
            "list or its training text with load(vocabulary=...) or `convert --vocabulary`, and "
            "use the model that this makes"
        )
    encode, known = codec(encoding).encode, KeySet(hashes)
    named = {UNK: MARKERS[UNK]}

    def offer(words: list[str]) -> None:
        ids = known.find(word_hashes([encode(word, "replace")[0] for word in words]))
        named.update((int(ids[i]), words[i]) for i in np.flatnonzero(ids != MISSING))

    offer([*MARKERS, *UPPER_MARKERS])
    for words in _batches(vocabulary, encoding):
        offer(words)
        job.report("naming the words", len(named), len(hashes))
    # A word that is there twice has one hash.
    ids = known.find(hashes).tolist()
    if missing := sum(word not in named for word in ids):
        raise InputError(
            f"the vocabulary lacks {missing:,} of the {len(ids):,} words of {name}; give the word "
            "list or the text that it was built from, in the same case and encoding"
        )
    return Spellings.of(named[word] for word in ids)


def _batches(vocabulary: WordList, encoding: str) -> Iterator[list[str]]:
    """Yield the list's words as an ARPA file would spell them."""
    if isinstance(vocabulary, str | os.PathLike):
        with open_file(vocabulary) as file:
            yield from _batches(file, encoding)
    elif hasattr(vocabulary, "read"):
        opened = cast(IO[Any], vocabulary)
        name = name_of(opened)
        for block in whole_tokens(read_text(opened, name, encoding), name, characters=False):
            yield [word.decode() for word in set(block.split())]
    else:
        items = iter(options.items("vocabulary", vocabulary))
        while words := list(map(str, islice(items, WORDS_AT_ONCE))):
            yield [*words, *map(escape, words)]
