"""Operations on the back-off form: P(w|h) is listed, or else backoff(h) * P(w|h')."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from _ngram_core.runtime.arrays import F32, F64, AnyArray, Counts
from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import BOS
from _ngram_core.table import interpolation as loops
from _ngram_core.table.columns import computed, gathered
from _ngram_core.table.table import Level, Table, sentence_starts


def require_backoff(table: Table, action: str) -> None:
    name = table.smoothing.name
    if not table.sums_to_one:
        raise UnsupportedError(f"cannot {action} {name}: its scores are not probabilities")
    if not table.is_backoff:
        raise UnsupportedError(
            f"cannot {action} {name}, which has no back-off weights; resmooth it first, "
            "for instance with kneser-ney"
        )


def without_placeholders(table: Table, job: Job) -> Table:
    """Give each placeholder the probability that backing off gives it, but at most 1."""
    levels = table.levels[:1]
    for level in table.levels[1:]:
        levels.append(_filled_in(levels[-1], level, job))
    return replace(table, levels=levels)


def _filled_in(below: Level, level: Level, job: Job) -> Level:
    if not any(np.isnan(level.logprobs[span]).any() for span in slices(len(level))):
        return level
    lower = gathered(below.logprobs, level.suffixes, job)

    def logprobs(span: slice) -> F32:
        backed_off = np.minimum(below.backoffs[level.contexts(span)] + lower[span], 0)
        return np.where(np.isnan(level.logprobs[span]), backed_off, level.logprobs[span])

    return level.with_columns(logprobs=computed(len(level), np.float32, logprobs, job))


def normalised(levels: list[Level], job: Job, leftovers: Sequence[F32] = ()) -> list[Level]:
    """Set the back-offs so that every context sums to 1. The log-probabilities may be changed.

    `leftovers` gives, for each order above the first, what each context's rows leave over.
    """
    unigrams = levels[0].logprobs
    # Other tools give <s> a probability, which we do not.
    if abs((total := np.sum(10.0 ** unigrams.astype(np.float64))) - 1) > 1e-6 and total:
        unigrams -= np.log10(total)
    lower = 10 ** unigrams.astype(np.float64)
    masses = np.array([lower.sum()])
    result = []
    for n, (contexts, level) in enumerate(pairwise(levels)):
        leftover = leftovers[n] if leftovers else None
        backoffs, lower, masses = _normalise(contexts, level, leftover, lower, masses, job)
        result.append(contexts.with_columns(backoffs=backoffs))
    return [*result, levels[-1]]


def _normalise(
    contexts: Level, level: Level, leftovers: F32 | None, lower: F64, lower_masses: F64, job: Job
) -> tuple[F32, F64, F64]:
    probabilities = gathered(lower, level.suffixes, job)
    masses = gathered(lower_masses, contexts.suffixes, job)
    backoffs = np.empty(len(contexts), np.float32)
    arrays = level.starts, leftovers, level.logprobs, probabilities, masses, backoffs
    job.map(lambda span: loops.normalise(*arrays, span.start, span.stop), level.context_spans())
    return backoffs, probabilities, masses


@np.errstate(divide="ignore")
def counting_as_backoff(table: Table, job: Job) -> Table:
    """Rewrite add-k so that whole sentences score the same.

    Only the longest contexts and those that start with `<s>` are ever used. All shorter n-grams
    get the probability that an unseen context gives.
    """
    k = table.smoothing.k or 0
    added = k * (len(table.spellings) - 1)
    unseen = np.log10(k / added if k else 0)

    def used(length: int, n: int) -> list[slice]:
        """The rows of one length that are used in scoring n-grams."""
        below = table.levels[:length]
        rows = slice(0, len(below[-1])) if n == table.order else sentence_starts(below)
        spans = slices(rows.stop - rows.start)
        return [slice(rows.start + span.start, rows.start + span.stop) for span in spans]

    def share(count: AnyArray | float, totals: Counts) -> F64:
        logs: F64 = np.log10(count / np.maximum(totals + added, np.finfo(float).tiny))
        return logs

    levels: list[Level] = []
    for n, level in enumerate(table.levels, 1):
        totals = np.array([table.tokens]) if n == 1 else level.context_totals(job)
        logprobs = np.full(len(level), unseen, np.float32)
        for rows in used(n, n):
            logprobs[rows] = share(level.counts[rows] + k, totals[level.contexts(rows)])
        if levels:
            backoffs = np.zeros(len(totals), np.float32)
            for rows in used(n - 1, n):
                backoffs[rows] = share(added, totals[rows])
            levels[-1] = levels[-1].with_columns(backoffs=backoffs)
        else:
            logprobs[BOS] = -np.inf
        levels.append(level.with_columns(logprobs=logprobs))
    return replace(table, levels=levels)
