"""Linear interpolation: P(w|h) = L c(h,w) / c(h) + (1 - L) P(w|h'), with one L for each order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import F64, U32, AnyArray
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import BOS, MISSING
from _ngram_core.smoothing.discounting import Discounting, interpolate, raw_counts
from _ngram_core.table.corpus import HeldOut
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Estimator, Table, sentence_starts

# A few weights need no more evidence than this, which is spread evenly over what there is.
MOST_EVENTS = 30_000
MOST_WEIGHT = 1 - 1e-6


def interpolated(
    tune_on: HeldOut | None = None, weights: Sequence[float] | None = None
) -> Estimator:
    """Without weights or held-out text, each training n-gram is held out in turn."""
    if weights is not None and tune_on is not None:
        raise OptionError("give weights or tune_on, not both")
    given = None if weights is None else options.numbers("weights", weights, 0, MOST_WEIGHT)

    def estimate(table: Table, job: Job) -> Table:
        if given is not None and len(given) != table.order:
            raise OptionError(f"weights must have one number for each of {table.order} orders")
        uniform = 1 / (len(table.spellings) - 1)
        if tune_on is not None:
            ids = tune_on.ids(table.spellings, table.tokenizer)
            found = _fit(_held_out_events(table, ids, job), uniform)
        else:
            found = given or _fit(_left_out_events(table, job), uniform)
        orders = (Discounting(raw_counts(table, n), weight=w) for n, w in enumerate(found, 1))
        repeat = {"weights": found} if tune_on or given else {}
        smoothing = Smoothing(options=repeat, weights=found)
        return replace(interpolate(table, orders, job), smoothing=smoothing)

    return estimate


def _frequency(table: Table, n: int, contexts: AnyArray, rows: AnyArray, own: int, job: Job) -> F64:
    """c(h,w) / c(h) without `own` occurrences; NaN where that leaves the context unseen."""
    level = table.levels[n - 1]
    all_totals = np.array([table.tokens]) if n == 1 else level.context_totals(job)
    totals, counts = np.zeros(len(rows)), np.zeros(len(rows))
    totals[contexts != MISSING] = all_totals[contexts[contexts != MISSING]] - own
    counts[rows != MISSING] = level.counts[rows[rows != MISSING]] - own
    return counts / np.where(totals > 0, totals, np.nan)


def _held_out_events(table: Table, ids: U32, job: Job) -> F64:
    """Return each order's frequency for each predicted token."""
    predicted = np.flatnonzero(ids != BOS)
    predicted = predicted[:: len(predicted) // (10 * MOST_EVENTS) + 1]
    contexts, frequencies = np.zeros_like(ids), []
    for n, level in enumerate(table.levels, 1):
        rows = level.find(contexts, ids)
        frequencies.append(_frequency(table, n, contexts[predicted], rows[predicted], 0, job))
        contexts = np.roll(rows, 1)
        contexts[ids == BOS] = MISSING
    return np.array(frequencies)


def _left_out_events(table: Table, job: Job) -> F64:
    """The same for training tokens. Each ends a longest n-gram, or one that starts with `<s>`."""
    # In count files the orders need not add up to the same total.
    most = max(float(level.counts.sum(dtype=np.float64)) for level in table.levels)
    stride = max(most / MOST_EVENTS, 1)
    rows: AnyArray = np.zeros(0, np.intp)
    frequencies: list[F64] = []
    for n in range(table.order, 0, -1):
        level = table.levels[n - 1]
        span = slice(0, len(level)) if n == table.order else sentence_starts(table.levels[:n])
        running = np.cumsum(raw_counts(table, n)[span], dtype=np.uint64)
        picks = np.arange(0, running[-1] if len(running) else 0, stride).astype(np.uint64)
        rows = np.append(rows, span.start + running.searchsorted(picks, "right"))
        contexts = level.starts.searchsorted(rows.astype(np.uint32), "right") - 1
        frequencies.insert(0, _frequency(table, n, contexts, rows, 1, job))
        rows = level.suffixes[rows]
    return np.array([np.append(f, [np.nan] * (len(rows) - len(f))) for f in frequencies])


def _fit(frequencies: F64, uniform: float) -> list[float]:
    """EM: an order's weight is the share of the tokens that reach it which it explains."""
    seen, frequencies = ~np.isnan(frequencies), np.nan_to_num(frequencies)
    weights = np.full(len(frequencies), 0.5)
    for _ in range(200):
        shares = np.empty_like(frequencies)
        probability = np.full(frequencies.shape[1], uniform)
        for n, weight in enumerate(weights):
            own = weight * frequencies[n]
            probability = own + (1 - weight * seen[n]) * probability
            shares[n] = own / probability
        reaching, previous = np.ones_like(probability), weights.copy()
        for n in reversed(range(len(weights))):
            explained = reaching * shares[n]
            # One made-up token on either side keeps the weight away from 0 and 1.
            weights[n] = (explained.sum() + 1) / (reaching.sum(where=seen[n]) + 2)
            reaching -= explained
        if np.abs(weights - previous).max() < 1e-5:
            break
    return [min(float(weight), MOST_WEIGHT) for weight in weights]
