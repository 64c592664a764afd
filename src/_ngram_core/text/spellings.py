"""A vocabulary while a model is built."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.arrays import U8, U32, AnyArray
from _ngram_core.runtime.words import MARKERS, UNK
from _ngram_core.text.collector import WordCollector


@dataclass(frozen=True)
class Spellings:
    """The words' UTF-8 bytes by id: word i is text[offsets[i]:offsets[i + 1]]."""

    text: U8
    offsets: U32

    @classmethod
    def of(cls, words: Iterable[str]) -> "Spellings":
        text, offsets = bytearray(), array("I", [0])
        for word in words:
            text += word.encode()
            offsets.append(len(text))
        return cls(np.frombuffer(text, np.uint8), np.frombuffer(offsets, np.uint32))

    @classmethod
    def collected(cls, words: WordCollector) -> "Spellings":
        return cls(*words.spellings(np.arange(len(words), dtype=np.uint32)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def encoded(self, stop: int | None = None) -> list[bytes]:
        text = self.text.tobytes()
        return [text[start:end] for start, end in pairwise(self.offsets[:stop].tolist())]

    def words(self, stop: int | None = None) -> list[str]:
        return [word.decode() for word in self.encoded(stop)]

    def ids_in(self, words: WordCollector) -> U32:
        """Return each word's id in a collector, which adds those that it lacks."""
        return words.ids_of(self.text, self.offsets)

    def lookup(self) -> WordCollector:
        """A look-up for these words, in which any other is `<unk>`."""
        words = WordCollector()
        self.ids_in(words)
        words.close(UNK)
        return words


def rank_words(
    words: WordCollector,
    frequencies: AnyArray,
    keep: NDArray[np.bool_] | None = None,
    most: int | None = None,
) -> tuple[Spellings, U32]:
    """Give collected words their final ids. Those that are not kept become `<unk>`."""
    ranked = words.rank(frequencies.astype(np.float64))
    if keep is not None:
        ranked = ranked[keep[ranked] | (ranked < len(MARKERS))]
    ranked = ranked[: None if most is None else len(MARKERS) + most]
    new_ids = np.full(len(words), UNK, np.uint32)
    new_ids[ranked] = np.arange(len(ranked))
    return Spellings(*words.spellings(ranked)), new_ids
