"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), as KenLM's lmplz estimates it."""

from dataclasses import replace

from _ngram_core.runtime.arrays import Counts
from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.discounting import DiscountEstimates, interpolate, raw_counts, unlisted
from _ngram_core.table.columns import tallied
from _ngram_core.table.table import Estimator, Table, sentence_starts


def _adjusted_counts(table: Table, n: int, job: Job) -> Counts:
    """Below the top order, an n-gram counts the different words that come before it."""
    counts = raw_counts(table, n)
    if n == table.order:
        return counts
    above = table.levels[n]
    predecessors = tallied(above.suffixes, len(counts), job, counts.dtype)
    if table.incomplete:
        # What was cut off was rare, so each such occurrence is taken to have a word of its own.
        with_unlisted: Counts = unlisted(counts, above.suffix_totals(job), job) + predecessors
        return with_unlisted
    # Nothing comes before <s>, so n-grams that start with it keep their counts.
    starting = sentence_starts(table.levels[:n])
    predecessors[starting] = counts[starting]
    return predecessors


def _discounts(n: list[int]) -> list[float] | None:
    if not all(n[1:4]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = [c - (c + 1) * y * n[c + 1] / n[c] for c in (1, 2, 3)]
    return discounts if min(discounts) > 0 else None


def kneser_ney() -> Estimator:
    def estimate(table: Table, job: Job) -> Table:
        estimates = DiscountEstimates(_discounts, fallback=[0.5, 1.0, 1.5], job=job)
        orders = (estimates.of(_adjusted_counts(table, n, job)) for n in range(1, table.order + 1))
        return replace(interpolate(table, orders, job), smoothing=estimates.findings())

    return estimate
