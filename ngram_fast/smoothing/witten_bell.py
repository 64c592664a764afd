"""Witten-Bell: P(w|h) = (c(h,w) + T(h) P(w|h')) / (c(h) + T(h)), where T(h) words follow h."""

from ngram_fast.job import Job
from ngram_fast.smoothing.discounting import Discounting, interpolate, raw_counts
from ngram_fast.table.table import Estimator, Table


def witten_bell() -> Estimator:
    def estimate(table: Table, job: Job) -> Table:
        orders = (Discounting(raw_counts(table, n), per_type=1) for n in range(1, table.order + 1))
        return interpolate(table, orders, job)

    return estimate
