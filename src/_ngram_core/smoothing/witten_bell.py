"""Witten-Bell: P(w|h) = (c(h,w) + T(h) P(w|h')) / (c(h) + T(h)), where T(h) words follow h."""

from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.discounting import Discounting, interpolate, raw_counts
from _ngram_core.table.table import Estimator, Table


def witten_bell() -> Estimator:
    def estimate(table: Table, job: Job) -> Table:
        orders = (Discounting(raw_counts(table, n), per_type=1) for n in range(1, table.order + 1))
        return interpolate(table, orders, job)

    return estimate
