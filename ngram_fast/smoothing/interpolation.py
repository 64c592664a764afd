"""Interpolating each order with the one below, stored in back-off form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.words import BOS
from _ngram_core.table import interpolation as loops
from ngram_fast.job import Job, slices
from ngram_fast.table.table import Level, Table


@dataclass(frozen=True)
class Discounting:
    """P(w|h) = (c(h,w) - D) / c(h) + gamma(h) P(w|h'), where gamma(h) is what D took away."""

    counts: NDArray[np.unsignedinteger[Any]]
    # D for a count of 0, 1, 2 and so on. The last serves every higher count.
    discounts: Sequence[float]


def interpolate(table: Table, orders: Iterable[Discounting], job: Job) -> list[Level]:
    """Unigrams are interpolated with the uniform distribution."""
    probabilities = [np.array([1 / (len(table.spellings) - 1)], np.float32)]
    gammas: list[NDArray[np.float32]] = []
    for level, discounting in zip(table.levels, orders, strict=True):
        job.report("smoothing", len(gammas), len(table.levels))
        own, gamma = _interpolate_level(level, discounting, probabilities[-1], job)
        probabilities.append(own)
        gammas.append(gamma)
    probabilities[1][BOS] = 0
    columns = probabilities[1:] + gammas[1:]
    job.run(loops.to_log10, [column[span] for column in columns for span in slices(len(column))])
    job.run(
        lambda n: loops.mark_contexts(table.levels[n].starts, gammas[n]),
        list(range(1, len(gammas))),
    )
    job.report("smoothing", len(gammas), len(gammas))
    return [
        replace(level, logprobs=logprobs, backoffs=backoffs)
        for level, logprobs, backoffs in zip_longest(table.levels, probabilities[1:], gammas[1:])
    ]


def _interpolate_level(
    level: Level, discounting: Discounting, lower: NDArray[np.float32], job: Job
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    own, gamma = np.empty(len(level), np.float32), np.empty(len(lower), np.float32)
    discounts = np.array(discounting.discounts, np.float64)
    inputs = level.starts, level.suffixes, discounting.counts, discounts, lower
    job.run(
        lambda span: loops.interpolate(*inputs, own, gamma, span.start, span.stop),
        slices(len(gamma), 1 << 16),
    )
    return own, gamma
