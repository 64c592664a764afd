"""P(w|h) = (c(h,w) + k) / (c(h) + kV). The scorer works it out from the counts (rules.pxd)."""

from dataclasses import replace

from _ngram_core.runtime import options
from _ngram_core.table.table import Estimator


def _adding(k: float, /, **given: float) -> Estimator:
    return lambda table, _: replace(table, smoothing={"k": k, "options": given})


def add_one() -> Estimator:
    return _adding(1.0)


def add_k(k: float = 0.1) -> Estimator:
    k = options.number("k", k, 1e-100, 1e100)
    return _adding(k, k=k)


def mle() -> Estimator:
    return _adding(0.0)
