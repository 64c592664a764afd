"""P(w|h) = (c(h,w) + k) / (c(h) + kV). The scorer works it out from the counts (rules.pxd)."""

from dataclasses import replace

from ngram_fast import options
from ngram_fast.table.table import Estimator


def _adding(k: float) -> Estimator:
    return lambda table, _: replace(table, smoothing={"k": k})


def add_one() -> Estimator:
    return _adding(1.0)


def add_k(k: float = 0.1) -> Estimator:
    return _adding(options.number("k", k, 1e-100, 1e100))


def mle() -> Estimator:
    return _adding(0.0)
