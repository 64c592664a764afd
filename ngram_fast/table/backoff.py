"""Operations on the back-off form: P(w|h) is listed, or else backoff(h) * P(w|h')."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from _ngram_core.base.arrays import F32, F64
from _ngram_core.base.errors import UnsupportedError
from _ngram_core.base.words import BOS
from _ngram_core.table import interpolation as loops
from ngram_fast.job import Job, slices
from ngram_fast.table.table import Level, Table, sentence_starts, sums_to_one


def require_backoff(table: Table, action: str) -> None:
    name = table.smoothing["name"]
    if not sums_to_one(table.smoothing):
        raise UnsupportedError(f"cannot {action} {name}: its scores are not probabilities")
    if not table.is_backoff:
        raise UnsupportedError(
            f"cannot {action} {name}, which has no back-off weights; resmooth it first, "
            "for instance with kneser-ney"
        )


def without_placeholders(table: Table) -> Table:
    """Give each placeholder the probability that backing off gives it, but at most 1."""
    levels = table.levels[:1]
    for level in table.levels[1:]:
        if len(rows := np.flatnonzero(np.isnan(level.logprobs))):
            logprobs = level.logprobs.copy()
            backoffs = levels[-1].backoffs[level.contexts()[rows]]
            logprobs[rows] = np.minimum(backoffs + levels[-1].logprobs[level.suffixes[rows]], 0)
            level = level.with_columns(logprobs=logprobs)
        levels.append(level)
    return replace(table, levels=levels)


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
    probabilities, masses = np.empty(len(level)), np.empty(len(contexts))
    backoffs = np.empty(len(contexts), np.float32)
    inputs = level.starts, level.suffixes, contexts.suffixes, leftovers, lower, lower_masses
    outputs = level.logprobs, probabilities, masses, backoffs
    job.run(
        lambda span: loops.normalise(*inputs, *outputs, span.start, span.stop),
        slices(len(contexts), 1 << 16),
    )
    return backoffs, probabilities, masses


@np.errstate(divide="ignore")
def counting_as_backoff(table: Table) -> Table:
    """Rewrite add-k so that whole sentences score the same.

    Only the longest contexts and those that start with `<s>` are ever used. All shorter n-grams
    get the probability that an unseen context gives.
    """
    k = table.smoothing["k"]
    added = k * (len(table.spellings) - 1)
    unseen = np.log10(k / added if k else 0)
    levels: list[Level] = []
    for n, level in enumerate(table.levels, 1):
        totals = np.array([table.tokens]) if n == 1 else level.context_totals()
        denominators = np.maximum(totals + added, np.finfo(float).tiny)
        used = slice(None) if n == table.order else sentence_starts(table.levels[:n])
        logprobs = np.full(len(level), unseen, np.float32)
        logprobs[used] = np.log10((level.counts[used] + k) / denominators[level.contexts()[used]])
        if levels:
            used = slice(None) if n == table.order else sentence_starts(levels)
            backoffs = np.zeros(len(totals), np.float32)
            backoffs[used] = np.log10(added / denominators[used])
            levels[-1] = levels[-1].with_columns(backoffs=backoffs)
        else:
            logprobs[BOS] = -np.inf
        levels.append(level.with_columns(logprobs=logprobs))
    return replace(table, levels=levels)
