"""From n-grams in any order to a level of the table."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from _ngram_core.base.arrays import U32, AnyArray
from _ngram_core.base.words import MISSING
from ngram_fast.job import Job, slices
from ngram_fast.table.columns import taken
from ngram_fast.table.sorting import Sorting
from ngram_fast.table.table import COLUMNS, Level, check_size, ngram_ids


@dataclass(frozen=True)
class Arrangement:
    """A level without values, and how the n-grams that were given map to its rows."""

    level: Level
    sorting: Sorting
    # Where each row's run starts among the sorted n-grams, or None if none was given twice.
    runs: AnyArray | None

    def rows(self) -> AnyArray:
        """Return the row of each n-gram that was given."""
        ranks = self.sorting.ranks()
        return ranks if self.runs is None else self.runs.searchsorted(ranks, "right") - 1

    def combined(self, values: AnyArray, combine: np.ufunc) -> AnyArray:
        values = self.sorting.sorted(values)
        return values if self.runs is None else combine.reduceat(values, self.runs)


def linked(below: Level, starts: U32, words: U32, job: Job) -> Level:
    """Return a level of these sorted rows, with their suffixes looked up, or MISSING."""
    if below.is_unigrams:
        return Level(starts, words, words)
    level = Level(starts, words, np.empty_like(words))
    below.find_all(
        lambda span: [taken(below.suffixes, level.contexts(span)), words[span]], level.suffixes, job
    )
    return level


def arrange(levels: list[Level], chunks: list[U32], job: Job) -> Arrangement:
    """Sort n-grams of the next order, given as ids, one a line.

    Contexts and suffixes that `levels` lacks are added to it as placeholders.
    """
    chunks = [chunk[span] for chunk in chunks for span in slices(len(chunk))]
    ends = [0, *accumulate(map(len, chunks))]
    check_size(ends[-1])
    spans, ids_at = (
        [slice(*bounds) for bounds in pairwise(ends)],
        dict(zip(ends, chunks, strict=False)),
    )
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
            starts, sorted_words, runs = _without_repeats(sorting)
            level = linked(levels[-1], starts, sorted_words, job)
            orphans = [
                ngram_ids([*levels, level], span)[level.suffixes[span] == MISSING]
                for span in slices(len(level))
                if level.suffixes[span].max() == MISSING
            ]
            if not orphans:
                return Arrangement(level, sorting, runs)
        needed = [ids[:, :-1] for ids in orphans] + [ids[:, 1:] for ids in orphans]
        _add_placeholders(levels, needed, job)


def _without_repeats(sorting: Sorting) -> tuple[U32, U32, AnyArray | None]:
    starts, words = sorting.starts, sorting.words
    if not sorting.has_repeats:
        return starts, words, None
    is_first = np.ones(len(words) + 1, bool)
    np.not_equal(words[1:], words[:-1], out=is_first[1:-1])
    is_first[starts] = True
    runs = np.flatnonzero(is_first[:-1])
    return (np.cumsum(is_first, dtype=np.uint32) - np.uint32(1))[starts], words[runs], runs


def _add_placeholders(levels: list[Level], needed: list[U32], job: Job) -> None:
    listed = ngram_ids(levels)
    old = levels.pop()
    arrangement = arrange(levels, [listed, *needed], job)
    # Both are sorted, so the old rows keep their order.
    kept = arrangement.rows()[: len(old)]
    columns = {}
    for name, values in old.columns.items():
        columns[name] = np.full(len(arrangement.level), COLUMNS[name][1], values.dtype)
        columns[name][kept] = values
    levels.append(arrangement.level.with_columns(**columns))
