"""Which words a model knows. The rest count as `<unk>`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import numpy as np

from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import U32, AnyArray
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.memory_budget import MemoryBudget
from _ngram_core.runtime.notices import warn
from _ngram_core.runtime.words import MARKERS
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.escapes import unescape
from _ngram_core.text.sources import FilePath, Reader, name_of
from _ngram_core.text.spellings import Spellings, rank_words
from _ngram_core.text.tokenizer import Tokenizer

WordList = FilePath | IO[Any] | Iterable[str | int]
WORDS_AT_ONCE = 4096


@dataclass(frozen=True)
class Chosen:
    """A final vocabulary, and the id in it of each word that was collected."""

    spellings: Spellings
    new_ids: U32
    # Why the counts are incomplete, if there is a limit. More text would change its effect.
    incomplete: str | None


@dataclass(frozen=True)
class WordChoice:
    """The options that decide which of a text's words enter the vocabulary."""

    # Words that are known even if they never occur; if `closed`, no others are.
    listed: Spellings | None = None
    closed: bool = False
    min_count: int = 1
    most: int | None = None

    @classmethod
    def of(
        cls,
        vocabulary: WordList | None,
        min_count: int,
        max_vocabulary: int | None,
        tokenizer: Tokenizer,
        reader: Reader,
        memory: MemoryBudget,
    ) -> "WordChoice":
        min_count = options.integer("min_count", min_count, 1)
        if max_vocabulary is not None:
            max_vocabulary = options.integer("max_vocabulary", max_vocabulary, 1)
        if vocabulary is not None and (min_count > 1 or max_vocabulary):
            raise OptionError("a vocabulary is closed, so it takes no min_count or max_vocabulary")
        listed = None if vocabulary is None else _read_list(vocabulary, tokenizer, reader, memory)
        return cls(listed, listed is not None, min_count, max_vocabulary)

    def choose(self, words: WordCollector, counts: AnyArray) -> Chosen:
        listed = np.zeros(0, np.uint32) if self.listed is None else self.listed.ids_in(words)
        counts = np.pad(counts, (0, len(words) - len(counts)))
        _warn_if_unused(words, listed[listed >= len(MARKERS)], counts)
        keep = np.zeros(len(words), bool) if self.closed else counts > 0
        keep[listed] = True
        if self.min_count > 1:
            keep &= counts >= self.min_count
        spellings, new_ids = rank_words(words, counts, keep, self.most)
        limited = self.closed or self.min_count > 1 or self.most
        return Chosen(spellings, new_ids, "a vocabulary limit" if limited else None)


def _warn_if_unused(words: WordCollector, listed: U32, counts: AnyArray) -> None:
    """Quotes, commas or another case make a list of words that the text never has."""
    if len(listed) and not counts[listed].any() and counts[len(MARKERS) :].any():
        (example,) = Spellings(*words.spellings(listed[:1])).words()
        warn(
            f"none of the listed words, such as {example[:80]!r}, is in the text; spell them as it "
            "does, one a line, without quotes or commas",
            UserWarning,
        )


def _read_list(
    vocabulary: WordList, tokenizer: Tokenizer, reader: Reader, memory: MemoryBudget
) -> Spellings:
    if isinstance(vocabulary, str | os.PathLike) or hasattr(vocabulary, "read"):
        where, listed = f"{name_of(vocabulary)}: ", _words_in(vocabulary, reader)  # type: ignore[arg-type]
    else:
        where, listed = "", iter(options.items("vocabulary", vocabulary))
    words, tokens = WordCollector(), 0
    encoder = tokenizer.encoder(words)
    while some := list(islice(listed, WORDS_AT_ONCE)):
        tokens += len(encoder.encode_literally(some))
        memory.admit_vocabulary(len(words), words.text_bytes)
    if not tokens:
        raise InputError(f"{where}the word list is empty")
    return Spellings.collected(words)


def _words_in(file: FilePath | IO[Any], reader: Reader) -> Iterator[str]:
    for number, fields in reader.fields(file):
        if len(fields) > 1:
            raise InputError(
                f"{name_of(file)}, line {number}: a word list has one word a line, but found "
                f"{' '.join(fields)[:80]!r}; remove other columns and comments"
            )
        yield unescape(fields[0])
