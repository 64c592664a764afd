"""The one form that n-grams have while a model is built."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from _ngram_core.base.arrays import F32, U32, AnyArray, Counts
from _ngram_core.base.words import BOS, EOS
from _ngram_core.table.rows import context_rows, find_rows, spell_rows
from ngram_fast.job import Job
from ngram_fast.text.spellings import Spellings
from ngram_fast.text.tokenizer import Tokenizer

# Each column of values: its type, and what it holds in a row that only longer n-grams need.
COLUMNS: dict[str, tuple[type[np.generic], float]] = {
    "counts": (np.uint64, 0),
    "logprobs": (np.float32, np.nan),
    "backoffs": (np.float32, 0),
}


@dataclass(frozen=True)
class Level:
    """The n-grams of one order, sorted by word ids. Unigrams have a row for every word.

    Every n-gram's context and suffix have rows in the order below.
    """

    # Row r of the order below is the context of rows starts[r]:starts[r + 1].
    starts: U32
    words: U32
    # The row, in the order below, of the n-gram without its first word. Writers free it.
    suffixes: U32
    # Some of COLUMNS. The top order has no back-offs.
    columns: dict[str, AnyArray] = field(default_factory=dict)

    @classmethod
    def of_words(cls, size: int, **columns: AnyArray) -> "Level":
        words = np.arange(size, dtype=np.uint32)
        return cls(np.array([0, size], np.uint32), words, np.zeros_like(words), columns)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def counts(self) -> Counts:
        return self.columns["counts"]

    @property
    def logprobs(self) -> F32:
        return self.columns["logprobs"]

    @property
    def backoffs(self) -> F32:
        return self.columns["backoffs"]

    def with_columns(self, **columns: AnyArray | None) -> "Level":
        """A column that is given as None is dropped."""
        merged = (self.columns | columns).items()
        return replace(self, columns={name: array for name, array in merged if array is not None})

    def contexts(self) -> U32:
        return context_rows(self.starts)

    def find(self, contexts: U32, words: U32) -> U32:
        """Return the row in which each word follows its context, or MISSING."""
        return find_rows(self.starts, self.words, contexts, words)

    def counts_are_totals(self, above: "Level") -> bool:
        """Whether each row's count is also c(h), but where it ends a sentence."""
        return bool(((above.context_totals() == self.counts) | (self.words == EOS)).all())

    def suffix_totals(self) -> Counts:
        """Return how often a listed word comes before each row of the order below."""
        return np.bincount(self.suffixes, self.counts, len(self.starts) - 1).astype(np.uint64)

    def context_totals(self) -> Counts:
        """Return c(h) for each row of the order below."""
        running = np.zeros(len(self) + 1, np.uint64)
        np.cumsum(self.counts, out=running[1:])
        return np.diff(running[self.starts])


def ngram_ids(levels: list[Level], rows: slice | None = None) -> U32:
    """Return the word ids of the last level's n-grams, one a line."""
    rows = rows or slice(0, len(levels[-1]))
    words, starts = [level.words for level in levels], [level.starts for level in levels]
    return spell_rows(words, starts, rows.start, rows.stop)


def sentence_starts(levels: list[Level]) -> slice:
    """Return the last level's rows that start with `<s>`."""
    first, stop = BOS, BOS + 1
    for level in levels[1:]:
        first, stop = int(level.starts[first]), int(level.starts[stop])
    return slice(first, stop)


def sums_to_one(smoothing: dict[str, Any]) -> bool:
    """Stupid back-off, which alone has an "alpha", gives scores that are no probabilities."""
    return "alpha" not in smoothing


@dataclass(frozen=True)
class Table:
    spellings: Spellings
    tokenizer: Tokenizer
    levels: list[Level]
    # What left some counts out, if anything did.
    incomplete: str | None = None
    # The estimator's name, options and findings. One that keeps to the counting rule has a "k".
    smoothing: dict[str, Any] = field(default_factory=dict)

    @property
    def order(self) -> int:
        return len(self.levels)

    @property
    def is_backoff(self) -> bool:
        return "logprobs" in self.levels[0].columns

    @property
    def has_counts(self) -> bool:
        return "counts" in self.levels[0].columns

    @property
    def sentences(self) -> int:
        return int(self.levels[0].counts[BOS])

    @property
    def tokens(self) -> int:
        """How many tokens were predicted: the words and each `</s>`."""
        return int(self.levels[0].counts.sum(dtype=np.uint64)) - self.sentences

    def without(self, *names: str) -> "Table":
        dropped = dict.fromkeys(names)
        return replace(self, levels=[level.with_columns(**dropped) for level in self.levels])


Estimator = Callable[[Table, Job], Table]
