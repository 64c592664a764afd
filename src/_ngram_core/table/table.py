"""The one form that n-grams have while a model is built."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from _ngram_core.runtime.arrays import F32, U32, AnyArray, Counts
from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import BOS, EOS
from _ngram_core.table.columns import combine_at, look_up, window_cuts
from _ngram_core.table.routing import ColumnsOf
from _ngram_core.table.row_loops import context_rows, find_rows, spell_rows
from _ngram_core.table.smoothed import Rule, Smoothing
from _ngram_core.table.start_logprobs import StartLogprobs
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer

MAX_NGRAMS_PER_ORDER = 3_000_000_000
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
    is_unigrams: bool = False

    @classmethod
    def of_words(cls, size: int, **columns: AnyArray) -> "Level":
        words = np.arange(size, dtype=np.uint32)
        return cls(np.array([0, size], np.uint32), words, np.zeros_like(words), columns, True)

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

    def contexts(self, rows: slice | None = None) -> U32:
        rows = rows or slice(0, len(self))
        return context_rows(self.starts, rows.start, rows.stop)

    def context_spans(self) -> list[slice]:
        """Cut the order below into tasks, none with too many contexts or too many rows."""
        count = len(self.starts) - 1
        firsts = np.array([span.start for span in slices(len(self))], np.uint32)
        cuts = {*self.starts.searchsorted(firsts).tolist(), *(s.start for s in slices(count))}
        return [slice(*bounds) for bounds in pairwise(sorted({*cuts, count}))]

    def find(self, contexts: U32, words: U32) -> U32:
        """Return the row in which each word follows its context, or MISSING."""
        return find_rows(self.starts, self.words, contexts, words)

    def find_all(
        self, questions: ColumnsOf, out: U32, job: Job, spans: list[slice] | None = None
    ) -> U32:
        """Fill a column with `find` of the contexts and words that `questions` gives."""
        by_rows = self.starts.searchsorted(window_cuts(self.words, job)).astype(np.uint32)
        cuts = np.union1d(window_cuts(self.starts, job), by_rows)
        return look_up(self.find, questions, cuts, out, job, spans)

    def counts_are_totals(self, above: "Level", job: Job) -> bool:
        """Whether each row's count is also c(h), but where it ends a sentence."""
        totals = above.context_totals(job)
        return all(
            ((totals[span] == self.counts[span]) | (self.words[span] == EOS)).all()
            for span in slices(len(self))
        )

    def suffix_totals(self, job: Job) -> Counts:
        """Return how often a listed word comes before each row of the order below."""
        totals = np.zeros(len(self.starts) - 1, np.uint64)
        combine_at(np.add, totals, self.suffixes, self.counts, job)
        return totals

    def context_totals(self, job: Job) -> Counts:
        """Return c(h) for each row of the order below."""
        totals = np.empty(len(self.starts) - 1, np.uint64)

        def add_up(contexts: slice) -> None:
            starts = self.starts[contexts.start : contexts.stop + 1]
            running = np.zeros(starts[-1] - starts[0] + 1, np.uint64)
            np.cumsum(self.counts[starts[0] : starts[-1]], out=running[1:])
            totals[contexts] = np.diff(running[starts - starts[0]])

        job.map(add_up, self.context_spans())
        return totals


def check_size(ngrams: int) -> None:
    if ngrams > MAX_NGRAMS_PER_ORDER:
        raise InputError(
            f"one order has more than the limit of {MAX_NGRAMS_PER_ORDER:,} n-grams; "
            "lower the order, or limit the vocabulary"
        )


def ngram_ids(levels: list[Level], rows: slice) -> U32:
    """Return the word ids of some of the last level's n-grams, one a row."""
    words, starts = [level.words for level in levels], [level.starts for level in levels]
    return spell_rows(words, starts, rows.start, rows.stop)


def sentence_starts(levels: list[Level]) -> slice:
    """Return the last level's rows that start with `<s>`."""
    first, stop = BOS, BOS + 1
    for level in levels[1:]:
        first, stop = int(level.starts[first]), int(level.starts[stop])
    return slice(first, stop)


@dataclass(frozen=True)
class Table:
    """A vocabulary and its n-grams of every order, with their counts, their scores or both."""

    spellings: Spellings
    tokenizer: Tokenizer
    levels: list[Level]
    # What left some counts out, if anything did.
    incomplete: str | None = None
    smoothing: Smoothing = field(default_factory=Smoothing)
    # An estimator sets this unless it gives probabilities and back-offs.
    rule: Rule = "backoff"
    start_logprobs: StartLogprobs | None = None

    @property
    def order(self) -> int:
        return len(self.levels)

    @property
    def is_backoff(self) -> bool:
        return "logprobs" in self.levels[0].columns

    @property
    def sums_to_one(self) -> bool:
        return self.rule != "stupid backoff"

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
