"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), as KenLM's lmplz estimates it."""

from dataclasses import replace

import numpy as np

from _ngram_core.base.arrays import Counts
from _ngram_core.table.counting import tally
from ngram_fast.job import Job
from ngram_fast.smoothing.discounting import DiscountEstimates, interpolate, raw_counts
from ngram_fast.table.table import Estimator, Table


def _adjusted_counts(table: Table, n: int) -> Counts:
    """Below the top order, an n-gram counts the different words that come before it."""
    counts = raw_counts(table, n)
    if n == table.order:
        return counts
    predecessors = np.zeros(len(counts), np.uint32)
    tally(table.levels[n].suffixes, predecessors)
    if table.incomplete:
        # What was cut off was rare, so each such occurrence is taken to have a word of its own.
        with_unlisted: Counts = counts - np.minimum(counts, table.levels[n].suffix_totals())
        return with_unlisted + predecessors
    # Nothing comes before <s>, so n-grams that start with it keep their counts.
    return np.where(predecessors, predecessors, counts)


def _discounts(n: list[int]) -> list[float] | None:
    if not all(n[1:4]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [c - (c + 1) * y * n[c + 1] / n[c] for c in (1, 2, 3)]
    return discounts if min(discounts) > 0 else None


def kneser_ney() -> Estimator:
    def estimate(table: Table, job: Job) -> Table:
        estimates = DiscountEstimates(_discounts, fallback=[0.5, 1.0, 1.5])
        orders = (estimates.of(_adjusted_counts(table, n)) for n in range(1, table.order + 1))
        return replace(interpolate(table, orders, job), smoothing=estimates.findings())

    return estimate
