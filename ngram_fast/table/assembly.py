"""From n-grams in any order to a level of the table."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from _ngram_core.base.arrays import U32, AnyArray
from _ngram_core.base.errors import InputError
from _ngram_core.base.words import MISSING
from _ngram_core.table.counting import tally
from _ngram_core.table.rows import context_rows, file_by_context, gather, sort_contexts
from ngram_fast.job import Job, slices
from ngram_fast.table.table import COLUMNS, Level, ngram_ids

MAX_NGRAMS_PER_ORDER = 3_000_000_000


@dataclass(frozen=True)
class Arrangement:
    """A level without values, and how the n-grams that were given map to its rows."""

    level: Level
    # The given n-grams in sorted order, by their number.
    sources: U32
    # Where each row's run starts in `sources`, or None if no n-gram was given twice.
    runs: AnyArray | None

    def sorted(self, values: AnyArray, job: Job) -> AnyArray:
        if values.itemsize != 4:
            return values[self.sources]
        bits, result = values.view(np.uint32), np.empty(len(values), np.uint32)
        job.run(lambda span: gather(bits, self.sources[span], result[span]), slices(len(values)))
        return result.view(values.dtype)

    def rows(self) -> AnyArray:
        """Return the row of each n-gram that was given."""
        runs = np.arange(len(self.sources)) if self.runs is None else self.runs
        rows = np.empty(len(self.sources), np.intp)
        rows[self.sources] = np.repeat(np.arange(len(runs)), np.diff(runs, append=len(rows)))
        return rows

    def combined(self, values: AnyArray, combine: np.ufunc, job: Job) -> AnyArray:
        values = self.sorted(values, job)
        return values if self.runs is None else combine.reduceat(values, self.runs)


def sort_rows(contexts: U32, words: U32, context_count: int, job: Job) -> tuple[U32, U32, U32]:
    """Return where each context's rows start, the sorted words, and where each came from."""
    if len(words) > MAX_NGRAMS_PER_ORDER:
        raise InputError(f"one order has more than the limit of {MAX_NGRAMS_PER_ORDER:,} n-grams")
    starts = np.zeros(context_count + 1, np.uint32)
    tally(contexts, starts[1:])
    np.cumsum(starts, out=starts)
    items, cursors = np.empty(len(words), np.uint64), starts.copy()
    shares = np.linspace(0, len(words), job.threads + 1)[1:-1].astype(np.uint32)
    job.run(
        lambda bounds: file_by_context(contexts, words, cursors, items, *bounds),
        list(pairwise([0, *starts.searchsorted(shares).tolist(), context_count])),
    )
    sorted_words, sources = np.empty_like(words), np.empty_like(words)
    job.run(
        lambda span: sort_contexts(
            starts[span.start : span.stop + 1], items, sorted_words, sources
        ),
        slices(context_count, 1 << 16),
    )
    return starts, sorted_words, sources


def linked(below: Level, starts: U32, words: U32, job: Job) -> Level:
    """Return a level of these sorted rows, with their suffixes looked up, or MISSING."""
    suffixes = context_rows(starts)

    def link(span: slice) -> None:
        gather(below.suffixes, suffixes[span], suffixes[span])
        suffixes[span] = below.find(suffixes[span], words[span])

    job.run(link, slices(len(words)))
    return Level(starts, words, suffixes)


def arrange(levels: list[Level], chunks: list[U32], job: Job) -> Arrangement:
    """Sort n-grams of the next order, given as ids, one a line.

    Contexts and suffixes that `levels` lacks are added to it as placeholders.
    """
    chunks = [chunk[span] for chunk in chunks for span in slices(len(chunk))]
    ends = np.cumsum([0, *map(len, chunks)]).tolist()
    contexts, words = np.empty(ends[-1], np.uint32), np.empty(ends[-1], np.uint32)

    def locate(number: int) -> U32:
        """Return the chunk's n-grams whose context is missing."""
        ids, span = chunks[number], slice(ends[number], ends[number + 1])
        rows = ids[:, 0]
        for n in range(1, len(levels)):
            rows = levels[n].find(rows, ids[:, n])
        contexts[span], words[span] = rows, ids[:, -1]
        return ids[np.flatnonzero(rows == MISSING)]

    while True:
        orphans = [ids for ids in job.stream(locate, range(len(chunks))) if len(ids)]
        if not orphans:
            starts, sorted_words, sources = sort_rows(contexts, words, len(levels[-1]), job)
            starts, sorted_words, runs = _without_repeats(starts, sorted_words)
            level = linked(levels[-1], starts, sorted_words, job)
            if level.suffixes.max(initial=0) != MISSING:
                return Arrangement(level, sources, runs)
            orphans = [ngram_ids([*levels, level])[level.suffixes == MISSING]]
        needed = [ids[:, :-1] for ids in orphans] + [ids[:, 1:] for ids in orphans]
        _add_placeholders(levels, needed, job)


def _without_repeats(starts: U32, words: U32) -> tuple[U32, U32, AnyArray | None]:
    is_first = np.ones(len(words) + 1, bool)
    np.not_equal(words[1:], words[:-1], out=is_first[1:-1])
    is_first[starts] = True
    if is_first.all():
        return starts, words, None
    runs = np.flatnonzero(is_first[:-1])
    return (np.cumsum(is_first, dtype=np.uint32) - np.uint32(1))[starts], words[runs], runs


def _add_placeholders(levels: list[Level], needed: list[U32], job: Job) -> None:
    listed = ngram_ids(levels)
    old = levels.pop()
    arrangement = arrange(levels, [listed, *needed], job)
    was_listed = np.arange(len(arrangement.sources)) < len(old)
    kept = arrangement.combined(was_listed, np.logical_or, job)
    columns = {}
    for name, values in old.columns.items():
        columns[name] = np.full(len(kept), COLUMNS[name][1], values.dtype)
        columns[name][kept] = values
    levels.append(arrangement.level.with_columns(**columns))
