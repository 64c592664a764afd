"""What the back-off estimators share: taking mass from seen n-grams, and handing it down."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from _ngram_core.runtime.arrays import F32, Counts
from _ngram_core.runtime.errors import DiscountWarning
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.notices import warn
from _ngram_core.runtime.words import BOS
from _ngram_core.table import interpolation as loops
from _ngram_core.table.columns import computed, gathered
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Level, Table


@dataclass(frozen=True)
class Discounting:
    """A seen n-gram keeps weight * (c(h,w) - D) / (c(h) + extra). The rest is gamma(h)."""

    counts: Counts
    # D for a count of 0, 1, 2 and so on. The last serves every higher count.
    discounts: Sequence[float] = (0,)
    weight: float = 1
    # `extra` is this much for each different word after h, and `reserve` if no D applies to h.
    per_type: float = 0
    reserve: float = 0


def raw_counts(table: Table, n: int) -> Counts:
    """The counts of order n. `<s>` is never predicted, so its own is left out."""
    counts = table.levels[n - 1].counts
    if n == 1:
        counts = counts.copy()
        counts[BOS] = 0
    return counts


class DiscountEstimates:
    """Each order's discounts, from a formula over n[c], the number of n-grams with count c."""

    def __init__(
        self, formula: Callable[[list[int]], list[float] | None], fallback: list[float], job: Job
    ) -> None:
        self._formula, self._fallback, self._job = formula, fallback, job
        self._found: list[list[float]] = []
        self._fell_back: list[int] = []

    def of(self, counts: Counts) -> Discounting:
        spans = slices(len(counts))
        tallies = self._job.map(lambda span: loops.counts_of_counts(counts[span], 8), spans)
        found = self._formula(np.sum([[0] * 9, *tallies], axis=0).tolist())
        self._found.append(found or self._fallback)
        if not found and len(counts):
            self._fell_back.append(len(self._found))
        return Discounting(counts, [0, *self._found[-1]])

    def findings(self) -> Smoothing:
        if self._fell_back:
            warn(
                "too few different counts to estimate discounts at order "
                f"{', '.join(map(str, self._fell_back))}; using {self._fallback} there",
                DiscountWarning,
            )
        return Smoothing(discounts=self._found, fallback_orders=self._fell_back)


def discount(
    table: Table, orders: Iterable[Discounting], job: Job, *, interpolated: bool
) -> tuple[list[F32], list[F32]]:
    """Return each order's probabilities and each order's gamma(h), the empty context's first."""
    probabilities = [np.array([1 / (len(table.spellings) - 1)], np.float32)]
    gammas: list[F32] = []
    for level, discounting in zip(table.levels, orders, strict=True):
        job.report("smoothing", len(gammas), table.order)
        lower = probabilities[-1] if interpolated else None
        own, gamma = _discount_level(
            level, discounting, _missing(table, len(gammas), job), lower, job
        )
        probabilities.append(own)
        gammas.append(gamma)
    probabilities[1][BOS] = 0
    job.report("smoothing", table.order, table.order)
    return probabilities[1:], gammas


def _missing(table: Table, n: int, job: Job) -> Counts | None:
    """How often each n-gram is followed by words that were cut off. That mass backs off."""
    if not (n and table.incomplete):
        return None
    return unlisted(table.levels[n - 1].counts, table.levels[n].context_totals(job), job)


def unlisted(counts: Counts, listed: Counts, job: Job) -> Counts:
    def left_over(rows: slice) -> Counts:
        return counts[rows] - np.minimum(counts[rows], listed[rows])

    return computed(len(counts), np.uint64, left_over, job)


def _discount_level(
    level: Level, rule: Discounting, missing: Counts | None, lower: F32 | None, job: Job
) -> tuple[F32, F32]:
    own = (
        np.empty(len(level), np.float32) if lower is None else gathered(lower, level.suffixes, job)
    )
    gamma = np.empty(len(level.starts) - 1, np.float32)
    arrays = level.starts, rule.counts, missing, lower is not None, own, gamma
    interpolate_contexts = partial(
        loops.interpolate,
        *arrays,
        discounts=np.array(rule.discounts, np.float64),
        weight=rule.weight,
        per_type=rule.per_type,
        reserve=rule.reserve,
    )
    job.map(lambda span: interpolate_contexts(span.start, span.stop), level.context_spans())
    return own, gamma


def in_log10(table: Table, probabilities: list[F32], backoffs: list[F32], job: Job) -> Table:
    """Add these columns to the table. The arrays are converted in place."""
    columns = probabilities + backoffs
    job.map(loops.to_log10, [column[span] for column in columns for span in slices(len(column))])
    levels = [
        level.with_columns(logprobs=logprobs, backoffs=own)
        for level, logprobs, own in zip_longest(table.levels, probabilities, backoffs)
    ]
    return replace(table, levels=levels)


def interpolate(table: Table, orders: Iterable[Discounting], job: Job) -> Table:
    """P(w|h) = what (h,w) keeps + gamma(h) P(w|h'), down to the uniform distribution."""
    probabilities, gammas = discount(table, orders, job, interpolated=True)
    return in_log10(table, probabilities, gammas[1:], job)
