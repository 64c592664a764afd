"""What the two families of binaries, tries and hash tables, have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.arrays import F32, U32, U64
from _ngram_core.runtime.job import Job
from _ngram_core.table.columns import gathered
from _ngram_core.table.sorting import Sorting
from _ngram_core.table.table import Level


@dataclass(frozen=True)
class Unigrams:
    """A binary's words, by KenLM's ids. The first is `<unk>`, whose hash is not stored."""

    hashes: U64
    logprobs: F32
    backoffs: F32
    # Where a word is there twice, this is true of the one that KenLM uses.
    in_use: NDArray[np.bool_]


class Layout(Protocol):
    """Where the parts of a binary lie, and how to read them."""

    # Where the n-grams end and the words begin.
    end: int

    def unigrams(self) -> Unigrams: ...

    def levels(self, unigrams: Level, new_ids: U32, job: Job) -> Iterator[Level]:
        """Yield the orders above the first. `new_ids` has our id for each of KenLM's."""


def sorted_level(below: Level, contexts: U32, suffixes: U32, job: Job) -> tuple[Level, Sorting]:
    """Sort n-grams that are given as the rows, in the order below, of their context and suffix."""
    # The suffixes of one context's n-grams differ only in the last word, so they sort as it does.
    sorting = Sorting(contexts, suffixes, len(below), job)
    suffixes = sorting.words
    words = suffixes if below.is_unigrams else gathered(below.words, suffixes, job)
    return Level(sorting.starts, words, suffixes), sorting
