"""Making a model smaller by dropping n-grams. Unigrams always stay."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.arrays import F64, AnyArray
from _ngram_core.base.errors import OptionError
from _ngram_core.base.words import BOS, EOS
from ngram_fast.job import Job
from ngram_fast.table.backoff import normalised, require_backoff, without_placeholders
from ngram_fast.table.table import Level, Table, sums_to_one


def cut_off(table: Table, cutoffs: Sequence[int], job: Job) -> Table:
    """Drop the n-grams that occur at most cutoffs[n - 1] times; the last serves higher orders."""
    margins = [
        level.counts.astype(np.int64) - cutoffs[min(n, len(cutoffs) - 1)]
        for n, level in enumerate(table.levels)
    ]
    return _keep_above(table, _inherited(table, margins), 0, "count cut-offs", job)


def prune(table: Table, threshold: float | None, size: int | None, job: Job) -> Table:
    """Relative-entropy pruning (Stolcke, 1998), to a threshold or to at most `size` n-grams."""
    require_backoff(table, "prune")
    table = without_placeholders(table)
    costs = _inherited(table, _removal_costs(table))
    least = -np.inf if threshold is None else threshold
    if size is not None:
        room = size - len(table.levels[0])
        if room < 0:
            raise OptionError(f"size must be at least the {len(table.levels[0]):,} unigrams")
        ranked = np.concatenate([[], *costs[1:]])
        if room < len(ranked):
            ranked.partition(-room - 1)
            least = max(least, ranked[-room - 1])
    return _keep_above(table, costs, least, "pruning", job)


def _context_probabilities(table: Table) -> list[F64]:
    """Counts give P(h) where there are any: Kneser-Ney's lower orders are no guide to it."""
    if table.has_counts:
        return [level.counts / table.tokens for level in table.levels[:-1]]
    marginals = [10 ** table.levels[0].logprobs.astype(np.float64)]
    marginals[0][BOS] = marginals[0][EOS]
    for level in table.levels[1:-1]:
        marginals.append(marginals[-1][level.contexts()] * 10 ** level.logprobs.astype(np.float64))
    return marginals


@np.errstate(all="ignore")
def _removal_costs(table: Table) -> list[F64]:
    """By what fraction removing each n-gram alone would raise the model's perplexity."""
    costs = [np.zeros(len(table.levels[0]))]
    for (below, level), marginals in zip(
        pairwise(table.levels), _context_probabilities(table), strict=False
    ):
        h = level.contexts()
        own = 10 ** level.logprobs.astype(np.float64)
        lower = 10 ** below.logprobs[level.suffixes].astype(np.float64)
        leftover = np.maximum(1 - np.bincount(h, own, len(below)), 0)[h]
        others = np.maximum(1 - np.bincount(h, lower, len(below)), 0)[h]
        new_backoff = (leftover + own) / (others + lower)
        change = own * np.log(lower * new_backoff / own)
        change += np.where(leftover * others, leftover * np.log(new_backoff * others / leftover), 0)
        costs.append(np.nan_to_num(np.expm1(-marginals[h] * change)))
    return costs


def _inherited(table: Table, worth: list[AnyArray]) -> list[AnyArray]:
    """An n-gram is worth at least as much as any that has it as its context or suffix."""
    for n in range(table.order - 1, 1, -1):
        np.maximum.at(worth[n - 1], table.levels[n].contexts(), worth[n])
        np.maximum.at(worth[n - 1], table.levels[n].suffixes, worth[n])
    return worth


def _keep_above(table: Table, worth: list[AnyArray], least: float, reason: str, job: Job) -> Table:
    kept_below = np.ones(len(table.levels[0]), bool)
    levels = table.levels[:1]
    for level, values in zip(table.levels[1:], worth[1:], strict=True):
        kept = values > least
        starts = _rows_before(kept)[level.starts[np.append(kept_below, True)]]
        suffixes = _rows_before(kept_below)[level.suffixes[kept]]
        columns = {name: column[kept] for name, column in level.columns.items()}
        levels.append(Level(starts, level.words[kept], suffixes, columns))
        kept_below = kept
    if table.is_backoff and sums_to_one(table.smoothing):
        levels = normalised(levels, job)
    return replace(table, levels=levels, incomplete=reason)


def _rows_before(kept: NDArray[np.bool_]) -> NDArray[np.uint32]:
    return np.cumsum(np.append(False, kept), dtype=np.uint32)
