"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), as KenLM's lmplz estimates it."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.words import BOS
from _ngram_core.table.counting import tally
from _ngram_core.table.interpolation import counts_of_counts
from ngram_fast.job import Job
from ngram_fast.smoothing.interpolation import Discounting, interpolate
from ngram_fast.table.table import Estimator, Table

FALLBACK_DISCOUNTS = [0.5, 1.0, 1.5]


class DiscountWarning(UserWarning):
    """The corpus is too small or too regular to estimate some order's discounts."""


def adjusted_counts(table: Table, n: int) -> NDArray[np.unsignedinteger[Any]]:
    """Below the top order, an n-gram counts the different words that come before it."""
    counts = table.levels[n - 1].counts
    if n < len(table.levels):
        predecessors = np.zeros(len(counts), np.uint32)
        tally(table.levels[n].suffixes, predecessors)
        # Nothing comes before <s>, so n-grams that start with it keep their counts.
        counts = np.where(predecessors, predecessors, counts)
    if n == 1:
        counts = counts.copy()
        counts[BOS] = 0
    return counts


def estimate_discounts(counts: NDArray[np.unsignedinteger[Any]]) -> list[float] | None:
    """D1, D2 and D3+, or None where the counts do not determine them."""
    n = counts_of_counts(counts, 4)
    if not all(n[1:4]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [c - (c + 1) * y * n[c + 1] / n[c] for c in (1, 2, 3)]
    return discounts if min(discounts) > 0 else None


def kneser_ney() -> Estimator:
    return _estimate


def _estimate(table: Table, job: Job) -> Table:
    discounts: list[list[float]] = []
    fell_back: list[int] = []

    def orders() -> Iterator[Discounting]:
        for n in range(1, len(table.levels) + 1):
            counts = adjusted_counts(table, n)
            estimated = estimate_discounts(counts)
            if estimated is None and len(counts):
                fell_back.append(n)
            discounts.append(estimated or FALLBACK_DISCOUNTS)
            yield Discounting(counts, [0, *discounts[-1]])

    levels = interpolate(table, orders(), job)
    if fell_back:
        warnings.warn(
            f"too few different counts to estimate Kneser-Ney discounts at order "
            f"{', '.join(map(str, fell_back))}; using 0.5, 1 and 1.5 there",
            DiscountWarning,
            stacklevel=5,
        )
    return replace(
        table, levels=levels, smoothing={"discounts": discounts, "fallback_orders": fell_back}
    )
