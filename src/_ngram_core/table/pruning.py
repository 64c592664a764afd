"""Making a model smaller by dropping n-grams. Unigrams always stay."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.arrays import F64, AnyArray
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import BOS, EOS
from _ngram_core.table.backoff import normalised, require_backoff, without_placeholders
from _ngram_core.table.columns import accumulate, combine_at, computed, gathered
from _ngram_core.table.table import Level, Table


def cut_off(table: Table, cutoffs: Sequence[int], job: Job) -> Table:
    """Drop the n-grams that occur at most cutoffs[n - 1] times; the last serves higher orders."""
    kept = [
        (level.counts > np.uint64(cutoffs[min(n, len(cutoffs) - 1)])).view(np.uint8)
        for n, level in enumerate(table.levels)
    ]
    return _keep_above(table, _inherited(table, kept, job), 0, "count cut-offs", job)


def prune(table: Table, threshold: float | None, size: int | None, job: Job) -> Table:
    """Relative-entropy pruning (Stolcke, 1998), to a threshold or to at most `size` n-grams."""
    require_backoff(table, "prune")
    table = without_placeholders(table, job)
    costs = [np.zeros(len(table.levels[0]))]
    for pair, marginals in zip(
        pairwise(table.levels), _context_probabilities(table, job), strict=True
    ):
        costs.append(_removal_costs(*pair, marginals, job))
    costs = _inherited(table, costs, job)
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


def _context_probabilities(table: Table, job: Job) -> Iterator[F64]:
    """Counts give P(h) where there are any: Kneser-Ney's lower orders are no guide to it."""
    marginals = 10 ** table.levels[0].logprobs.astype(np.float64)
    marginals[BOS] = marginals[EOS]
    tokens = table.tokens if table.has_counts else 0
    for n, level in enumerate(table.levels[:-1]):
        if tokens or n:
            of_rows = partial(_marginals, level, tokens, marginals)
            marginals = computed(len(level), np.float64, of_rows, job)
        yield marginals


def _marginals(level: Level, tokens: int, of_contexts: F64, rows: slice) -> F64:
    if tokens:
        return level.counts[rows] / tokens
    return of_contexts[level.contexts(rows)] * 10 ** level.logprobs[rows].astype(np.float64)


def _removal_costs(below: Level, level: Level, marginals: F64, job: Job) -> F64:
    """By what fraction removing each n-gram alone would raise the model's perplexity."""
    costs, lower_logprobs = np.empty(len(level)), gathered(below.logprobs, level.suffixes, job)

    def fill_costs(contexts: slice) -> None:
        rows = slice(int(level.starts[contexts.start]), int(level.starts[contexts.stop]))
        h = level.contexts(rows).astype(np.intp) - contexts.start
        own = 10 ** level.logprobs[rows].astype(np.float64)
        lower = 10 ** lower_logprobs[rows].astype(np.float64)
        leftover = np.maximum(1 - np.bincount(h, own), 0)[h]
        others = np.maximum(1 - np.bincount(h, lower), 0)[h]
        with np.errstate(all="ignore"):
            backoff = (leftover + own) / (others + lower)
            change = own * np.log(lower * backoff / own)
            change += np.where(leftover * others, leftover * np.log(backoff * others / leftover), 0)
            costs[rows] = np.nan_to_num(np.expm1(-marginals[contexts][h] * change))

    job.map(fill_costs, level.context_spans())
    return costs


def _inherited(table: Table, worth: list[AnyArray], job: Job) -> list[AnyArray]:
    """An n-gram is worth at least as much as any that has it as its context or suffix."""
    for n in range(table.order - 1, 1, -1):
        level = table.levels[n]
        for span in slices(len(level)):
            np.maximum.at(worth[n - 1], level.contexts(span), worth[n][span])
        combine_at(np.maximum, worth[n - 1], level.suffixes, worth[n], job)
    return worth


def _keep_above(table: Table, worth: list[AnyArray], least: float, reason: str, job: Job) -> Table:
    kept_below = np.ones(len(table.levels[0]), bool)
    levels = table.levels[:1]
    for level, values in zip(table.levels[1:], worth[1:], strict=True):
        kept = values > least
        starts = _rows_before(kept)[level.starts[np.append(kept_below, True)]]
        suffixes = gathered(_rows_before(kept_below), level.suffixes[kept], job)
        columns = {name: column[kept] for name, column in level.columns.items()}
        levels.append(Level(starts, level.words[kept], suffixes, columns))
        kept_below = kept
    if table.is_backoff and table.sums_to_one:
        levels = normalised(levels, job)
    return replace(table, levels=levels, incomplete=reason)


def _rows_before(kept: NDArray[np.bool_]) -> NDArray[np.uint32]:
    before = np.zeros(len(kept) + 1, np.uint32)
    before[1:] = kept
    accumulate(before)
    return before
