"""P(w|h) = (c(h,w) + k) / (c(h) + kV). The scorer works it out from the counts (rules.pxd)."""

from dataclasses import replace
from typing import Annotated

from _ngram_core.smoothing.setting import Setting
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Estimator

K = Setting(1e-100, 1e100, "What add-k adds to each count. Default: 0.1.")


def add_k(k: Annotated[float, K] = 0.1) -> Estimator:
    return lambda table, _: replace(table, rule="counting", smoothing=Smoothing(k=k))


def add_one() -> Estimator:
    return add_k(1.0)


def mle() -> Estimator:
    return add_k(0.0)
