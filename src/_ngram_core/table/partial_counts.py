"""The counts of a corpus's segments: cutting them by first word, adding them and joining them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from _ngram_core.runtime.arrays import U32, Counts
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.table.assembly import linked
from _ngram_core.table.summing import sum_order
from _ngram_core.table.table import Level, check_size


class CountRows(NamedTuple):
    """A run of one order's rows. Only the differences between its `starts` matter."""

    starts: U32
    words: U32
    counts: Counts


# A branch of the tree of n-grams: those that start with a range of words, from the bigrams up.
Branch = list[CountRows]


def word_ranges(word_counts: Counts, tokens: int) -> list[slice]:
    """Cut the vocabulary into ranges that occur about so many times, or else are one word."""
    running = np.cumsum(word_counts, dtype=np.uint64)
    cuts = running.searchsorted(np.arange(tokens, running[-1], tokens, dtype=np.uint64))
    return [slice(*bounds) for bounds in pairwise(sorted({0, *cuts.tolist(), len(running)}))]


def cut_branch(branch: Branch, first_words: slice) -> Branch:
    """Return the n-grams that start with these words, from a branch of the whole vocabulary."""
    cut, rows = [], first_words
    for order in branch:
        starts = order.starts[rows.start : rows.stop + 1]
        rows = slice(int(starts[0]), int(starts[-1]))
        cut.append(CountRows(starts, order.words[rows], order.counts[rows]))
    return cut


def narrowed(counts: Counts) -> Counts:
    """Return the counts in the smallest type that holds them, as branches are kept and sent."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def add_branches(branches: list[Branch]) -> Branch:
    """Add up several segments' branches for the same words."""
    contexts = len(branches[0][0].starts) - 1
    members = 2 * np.arange(len(branches), dtype=np.uint32)
    members[-1] += 1
    members, total = np.tile(members, contexts), []
    for segments in zip(*branches, strict=True):
        starts, words, counts, members = sum_order(list(segments), members, contexts)
        total.append(CountRows(starts, words, narrowed(counts)))
        contexts = len(words)
    return total


def keep_branches(branches: Iterable[Branch], order: int, job: Job) -> list[Branch]:
    """Collect branches in a few long columns, which move to disk as memory runs short."""
    columns = [
        [GrowingColumn(np.uint32, job.memory) for _ in CountRows._fields] for _ in range(order - 1)
    ]
    lengths = []
    for branch in branches:
        lengths.append([list(map(len, rows)) for rows in branch])
        for of_order in columns:
            for column, values in zip(of_order, branch.pop(0), strict=True):
                column.append(values)

    def split(n: int, field: int) -> Iterator[U32]:
        ends = np.cumsum([segment[n][field] for segment in lengths])
        return iter(np.split(columns[n][field].whole(), ends[:-1]))

    orders = [map(CountRows, split(n, 0), split(n, 1), split(n, 2)) for n in range(order - 1)]
    return list(map(list, zip(*orders, strict=True)))


def join_branches(unigrams: Level, branches: Iterable[Branch], order: int, job: Job) -> list[Level]:
    """Return the levels of a table, from branches that cover the vocabulary in order."""
    dtypes = np.uint32, np.uint32, unigrams.counts.dtype
    columns = [[GrowingColumn(dtype, job.memory) for dtype in dtypes] for _ in range(order - 1)]
    for starts, _, _ in columns:
        starts.append(np.zeros(1, np.uint32))
    for branch in branches:
        for rows, (starts, words, counts) in zip(branch, columns, strict=True):
            check_size(len(words) + len(rows.words))
            starts.append(rows.starts[1:] - rows.starts[0] + np.uint32(len(words)))
            words.append(rows.words)
            counts.append(rows.counts)
    levels = [unigrams]
    for starts, words, counts in columns:
        job.report("linking", len(levels) - 1, order - 1)
        level = linked(levels[-1], starts.whole(), words.whole(), job)
        levels.append(level.with_columns(counts=counts.whole()))
    job.report("linking", order - 1, order - 1)
    return levels
