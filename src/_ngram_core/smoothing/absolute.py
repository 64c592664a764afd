"""Absolute discounting: P(w|h) = (c(h,w) - D + D T(h) P(w|h')) / c(h); T(h) words follow h."""

from dataclasses import replace

from _ngram_core.runtime import options
from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.discounting import DiscountEstimates, interpolate, raw_counts
from _ngram_core.table.table import Estimator, Table


def absolute(discount: float | None = None) -> Estimator:
    """Unless it is given, each order's D is n1 / (n1 + 2 n2) (Ney, Essen and Kneser, 1994)."""
    given = None if discount is None else options.number("discount", discount, 1e-6, 1)

    def formula(n: list[int]) -> list[float] | None:
        if given is not None:
            return [given]
        return [n[1] / (n[1] + 2 * n[2])] if n[1] and n[2] else None

    def estimate(table: Table, job: Job) -> Table:
        estimates = DiscountEstimates(formula, fallback=[0.5], job=job)
        orders = (estimates.of(raw_counts(table, n)) for n in range(1, table.order + 1))
        table = interpolate(table, orders, job)
        return replace(table, smoothing={"options": {"discount": given}, **estimates.findings()})

    return estimate
