"""From n-grams in any order to a level of the table."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from _ngram_core.runtime.arrays import U32, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.runtime.words import MISSING
from _ngram_core.table.columns import accumulate, computed, gathered, taken
from _ngram_core.table.row_loops import context_rows
from _ngram_core.table.sorting import Sorting
from _ngram_core.table.table import COLUMNS, Level, check_size, ngram_ids

WORDS_PER_TASK = 1 << 19


@dataclass(frozen=True)
class Arrangement:
    """A level without values, and how the n-grams that were given map to its rows."""

    level: Level
    sorting: Sorting
    # The bounds of each row's run among the sorted n-grams, or None if none was given twice.
    runs: U32 | None
    job: Job

    def rows(self) -> AnyArray:
        """Return the row of each n-gram that was given."""
        ranks, runs = self.sorting.ranks(), self.runs
        if runs is None:
            return ranks
        rows = computed(
            len(ranks), np.uint32, lambda s: context_rows(runs, s.start, s.stop), self.job
        )
        return gathered(rows, ranks, self.job)

    def combined(self, values: AnyArray, combine: np.ufunc) -> AnyArray:
        values, runs = self.sorting.sorted(values), self.runs
        if runs is None:
            return values

        def reduced(rows: slice) -> AnyArray:
            first = runs[rows.start]
            return combine.reduceat(values[first : runs[rows.stop]], runs[rows] - first)

        return computed(len(self.level), values.dtype, reduced, self.job)


def linked(below: Level, starts: U32, words: U32, job: Job) -> Level:
    """Return a level of these sorted rows, with their suffixes looked up, or MISSING."""
    if below.is_unigrams:
        return Level(starts, words, words)
    level = Level(starts, words, np.empty_like(words))
    below.find_all(
        lambda span: [taken(below.suffixes, level.contexts(span)), words[span]], level.suffixes, job
    )
    return level


def spelled(levels: list[Level], new_ids: U32, job: Job) -> list[U32]:
    """Return the last level's n-grams under new word ids, as chunks for `arrange`."""
    n, column = len(levels), GrowingColumn(np.uint32, job.memory)
    spans = slices(len(levels[-1]), WORDS_PER_TASK // n)
    for ids in job.stream(lambda span: new_ids[ngram_ids(levels, span)], spans):
        column.append(ids)
    return [piece.reshape(-1, n) for piece in column.pieces()]


def arrange(levels: list[Level], chunks: list[U32], job: Job) -> Arrangement:
    """Sort n-grams of the next order, given as arrays with a row of ids for each.

    Contexts and suffixes that `levels` lacks are added to it as placeholders.
    """
    chunks = [chunk[span] for chunk in chunks for span in slices(len(chunk))]
    ends = np.cumsum([0, *map(len, chunks)]).tolist()
    check_size(ends[-1])
    spans = [slice(*bounds) for bounds in pairwise(ends)]
    ids_at = dict(zip(ends, chunks, strict=False))
    contexts, words = np.empty(ends[-1], np.uint32), np.empty(ends[-1], np.uint32)

    def locate(n: int) -> None:
        def questions(span: slice) -> list[U32]:
            ids = ids_at[span.start]
            return [ids[:, 0] if n == 1 else contexts[span], ids[:, n]]

        levels[n].find_all(questions, contexts, job, spans)

    def finish(span: slice) -> U32:
        """Return the chunk's n-grams whose context is missing."""
        ids = ids_at[span.start]
        words[span] = ids[:, -1]
        if len(levels) == 1:
            contexts[span] = ids[:, 0]
        return ids[np.flatnonzero(contexts[span] == MISSING)]

    while True:
        for n in range(1, len(levels)):
            locate(n)
        orphans = [ids for ids in job.map(finish, spans) if len(ids)]
        if not orphans:
            sorting = Sorting(contexts, words, len(levels[-1]), job)
            starts, sorted_words, runs = _without_repeats(sorting, job)
            level = linked(levels[-1], starts, sorted_words, job)
            orphans = [
                ngram_ids([*levels, level], span)[level.suffixes[span] == MISSING]
                for span in slices(len(level))
                if level.suffixes[span].max() == MISSING
            ]
            if not orphans:
                return Arrangement(level, sorting, runs, job)
        needed = [ids[:, :-1] for ids in orphans] + [ids[:, 1:] for ids in orphans]
        _add_placeholders(levels, needed, job)


def _without_repeats(sorting: Sorting, job: Job) -> tuple[U32, U32, U32 | None]:
    starts, words = sorting.starts, sorting.words
    if not sorting.has_repeats:
        return starts, words, None
    # It holds 1 after each n-gram that is the first of its kind, and then the sums of those.
    rows_before, runs = np.zeros(len(words) + 1, np.uint32), GrowingColumn(np.uint32, job.memory)
    for span in slices(len(words)):
        before = slice(max(span.start - 1, 0), span.stop)
        contexts, own = context_rows(starts, before.start, before.stop), words[before]
        differs = (contexts[1:] != contexts[:-1]) | (own[1:] != own[:-1])
        is_first = differs if span.start else np.append(True, differs)
        rows_before[span.start + 1 : span.stop + 1] = is_first
        runs.append(np.flatnonzero(is_first) + span.start)
    accumulate(rows_before)
    runs.append(np.array([len(words)]))
    bounds = runs.whole()
    new_starts = _at_rising_rows(rows_before, starts, job)
    return new_starts, _at_rising_rows(words, bounds[:-1], job), bounds


def _at_rising_rows(values: U32, rising_rows: U32, job: Job) -> U32:
    return computed(len(rising_rows), np.uint32, lambda span: taken(values, rising_rows[span]), job)


def _add_placeholders(levels: list[Level], needed: list[U32], job: Job) -> None:
    listed = spelled(levels, np.arange(len(levels[0]), dtype=np.uint32), job)
    old = levels.pop()
    arrangement = arrange(levels, [*listed, *needed], job)
    # Both are sorted, so the old rows keep their order.
    kept = arrangement.rows()[: len(old)]
    columns = {}
    for name, values in old.columns.items():
        columns[name] = np.full(len(arrangement.level), COLUMNS[name][1], values.dtype)
        columns[name][kept] = values
    levels.append(arrangement.level.with_columns(**columns))
