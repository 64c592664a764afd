"""Absolute discounting: P(w|h) = (c(h,w) - D + D T(h) P(w|h')) / c(h); T(h) words follow h."""

from dataclasses import replace
from typing import Annotated

from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.discounting import DiscountEstimates, interpolate, raw_counts
from _ngram_core.smoothing.setting import Setting
from _ngram_core.table.table import Estimator, Table

DISCOUNT = Setting(1e-6, 1, "What absolute subtracts from each count. Default: estimated.")


def absolute(discount: Annotated[float | None, DISCOUNT] = None) -> Estimator:
    """Unless it is given, each order's D is n1 / (n1 + 2 n2) (Ney, Essen and Kneser, 1994)."""

    def formula(n: list[int]) -> list[float] | None:
        if discount is not None:
            return [discount]
        return [n[1] / (n[1] + 2 * n[2])] if n[1] and n[2] else None

    def estimate(table: Table, job: Job) -> Table:
        estimates = DiscountEstimates(formula, fallback=[0.5], job=job)
        orders = (estimates.of(raw_counts(table, n)) for n in range(1, table.order + 1))
        table = interpolate(table, orders, job)
        return replace(table, smoothing=estimates.findings())

    return estimate
