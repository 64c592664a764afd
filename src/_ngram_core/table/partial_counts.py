"""The counts of parts of a corpus: cutting them by first word, adding them up and joining them."""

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


class Rows(NamedTuple):
    """A run of one order's rows. Only the differences between its `starts` matter."""

    starts: U32
    words: U32
    counts: Counts


# The n-grams that start with a range of words, from the bigrams up.
Branch = list[Rows]


def word_ranges(word_counts: Counts, tokens: int) -> list[slice]:
    """Cut the vocabulary into ranges that occur about so many times, or else are one word."""
    running = np.cumsum(word_counts, dtype=np.uint64)
    cuts = running.searchsorted(np.arange(tokens, running[-1], tokens, dtype=np.uint64))
    return [slice(*bounds) for bounds in pairwise(sorted({0, *cuts.tolist(), len(running)}))]


def cut_branch(branch: Branch, first_words: slice) -> Branch:
    """`branch` is of the whole vocabulary."""
    cut, rows = [], first_words
    for order in branch:
        starts = order.starts[rows.start : rows.stop + 1]
        rows = slice(int(starts[0]), int(starts[-1]))
        cut.append(Rows(starts, order.words[rows], order.counts[rows]))
    return cut


def narrowed(counts: Counts) -> Counts:
    """Most counts are small, and branches travel."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def add_branches(branches: list[Branch]) -> Branch:
    """Add up several shards' branches for the same words."""
    contexts = len(branches[0][0].starts) - 1
    members = 2 * np.arange(len(branches), dtype=np.uint32)
    members[-1] += 1
    members, total = np.tile(members, contexts), []
    for shards in zip(*branches, strict=True):
        starts, words, counts, members = sum_order(list(shards), members, contexts)
        total.append(Rows(starts, words, narrowed(counts)))
        contexts = len(words)
    return total


def put_aside(branches: Iterable[Branch], order: int, job: Job) -> list[Branch]:
    """Collect branches in a few long columns, which move to disk as memory runs short."""
    piles = [[GrowingColumn(np.uint32, job.memory) for _ in Rows._fields] for _ in range(order - 1)]
    lengths = []
    for branch in branches:
        lengths.append([list(map(len, rows)) for rows in branch])
        for own_piles in piles:
            for pile, column in zip(own_piles, branch.pop(0), strict=True):
                pile.append(column)

    def split(n: int, field: int) -> Iterator[U32]:
        ends = np.cumsum([shard[n][field] for shard in lengths])
        return iter(np.split(piles[n][field].whole(), ends[:-1]))

    orders = [map(Rows, split(n, 0), split(n, 1), split(n, 2)) for n in range(order - 1)]
    return list(map(list, zip(*orders, strict=True)))


def join_branches(unigrams: Level, branches: Iterable[Branch], order: int, job: Job) -> list[Level]:
    """`branches` cover the vocabulary in order."""
    dtypes = np.uint32, np.uint32, unigrams.counts.dtype
    piles = [[GrowingColumn(dtype, job.memory) for dtype in dtypes] for _ in range(order - 1)]
    for starts, _, _ in piles:
        starts.append(np.zeros(1, np.uint32))
    for branch in branches:
        for rows, (starts, words, counts) in zip(branch, piles, strict=True):
            check_size(len(words) + len(rows.words))
            starts.append(rows.starts[1:] - rows.starts[0] + np.uint32(len(words)))
            words.append(rows.words)
            counts.append(rows.counts)
    levels = [unigrams]
    for starts, words, counts in piles:
        job.report("linking", len(levels) - 1, order - 1)
        level = linked(levels[-1], starts.whole(), words.whole(), job)
        levels.append(level.with_columns(counts=counts.whole()))
    job.report("linking", order - 1, order - 1)
    return levels
