"""Good-Turing discounts with Katz back-off (Katz, 1987)."""

from dataclasses import replace

import numpy as np

from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import BOS
from _ngram_core.smoothing.discounting import DiscountEstimates, discount, in_log10, raw_counts
from _ngram_core.table.backoff import normalised
from _ngram_core.table.table import Estimator, Table

# Higher counts are reliable, and are not discounted.
HIGHEST_DISCOUNTED = 5


def _discounts(n: list[int]) -> list[float] | None:
    """Katz's ratios for counts up to k, with the largest k at which they all lie in (0, 1)."""
    for k in range(HIGHEST_DISCOUNTED, 1, -1):
        if all(n[1 : k + 1]) and (above := (k + 1) * n[k + 1] / n[1]) < 1:
            turing = {c: (c + 1) * n[c + 1] / n[c] for c in range(1, k + 1)}
            ratios = {c: (turing[c] / c - above) / (1 - above) for c in turing}
            if all(0 < ratio < 1 for ratio in ratios.values()):
                return [*(c * (1 - ratio) for c, ratio in ratios.items()), 0]
    return None


def good_turing() -> Estimator:
    def estimate(table: Table, job: Job) -> Table:
        estimates = DiscountEstimates(_discounts, fallback=[0.5], job=job)
        # A context with only high counts would leave nothing over, so its total grows by one.
        orders = (
            replace(estimates.of(raw_counts(table, n)), reserve=1)
            for n in range(1, table.order + 1)
        )
        probabilities, leftovers = discount(table, orders, job, interpolated=False)

        unigrams = probabilities[0]
        unseen = table.levels[0].counts == 0
        unseen[BOS] = False
        unigrams[unseen] = leftovers[0][0] / max(np.count_nonzero(unseen), 1)
        unigrams /= unigrams.sum(dtype=np.float64)

        levels = normalised(in_log10(table, probabilities, [], job).levels, job, leftovers[1:])
        return replace(table, levels=levels, smoothing=estimates.findings())

    return estimate
