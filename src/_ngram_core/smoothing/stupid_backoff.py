"""Stupid back-off (Brants and others, 2007): S(w|h) = c(h,w) / c(h), or else alpha S(w|h')."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import BOS
from _ngram_core.smoothing.discounting import Discounting, discount, in_log10, raw_counts
from _ngram_core.smoothing.setting import Setting
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Estimator, Table

ALPHA = Setting(1e-6, 1, "What stupid-backoff multiplies by when it backs off. Default: 0.4.")


def stupid_backoff(alpha: Annotated[float, ALPHA] = 0.4) -> Estimator:
    def estimate(table: Table, job: Job) -> Table:
        orders = (Discounting(raw_counts(table, n)) for n in range(1, table.order + 1))
        scores, _ = discount(table, orders, job, interpolated=False)
        # A word that never occurred scores as if it had occurred once.
        scores[0][table.levels[0].counts == 0] = 1 / table.tokens
        scores[0][BOS] = 0
        backoffs = [np.full(len(level), alpha, np.float32) for level in table.levels[:-1]]
        table = in_log10(table, scores, backoffs, job)
        return replace(table, rule="stupid backoff", smoothing=Smoothing(alpha=alpha))

    return estimate
