"""Rounding each order's probabilities and back-offs to a few values, which the stores then code."""

from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.arrays import F32, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.table.backoff import require_backoff
from _ngram_core.table.coding import dictionary_encode
from _ngram_core.table.columns import computed
from _ngram_core.table.table import Table

# The range of the values is cut into so many cells, and a bin is a run of cells.
CELLS = 1 << 20
CELLS_PER_COARSE = 1024
# Below this lie stand-ins for zero, such as -99. They would stretch the bins, and get their own.
FLOOR = -50


def quantise(table: Table, bits: int, job: Job) -> Table:
    if not table.is_backoff:
        require_backoff(table, "quantise")
    levels = []
    for level in table.levels:
        names = [name for name in level.columns if name != "counts"]
        rounded = {name: _rounded(level.columns[name], bits, job) for name in names}
        levels.append(level.with_columns(**rounded))
    return replace(table, levels=levels, smoothing=table.smoothing.updated(quantized=bits))


def _is_ordinary(values: F32) -> NDArray[np.bool_]:
    """Zeros and NaN carry meanings, so they stay. Each of them, and -inf, takes a code."""
    return np.asarray((values >= FLOOR) & (values != 0))


def _is_lowest(values: F32) -> NDArray[np.bool_]:
    return np.isfinite(values) & (values < FLOOR)


def _survey(values: F32) -> tuple[float, float, float, set[float]]:
    """Return the ordinary values' range, the largest stand-in for zero, and the other kinds."""
    ordinary = _is_ordinary(values)
    others = values[~ordinary]
    lowest = _is_lowest(others)
    kinds = np.where(lowest, np.float32(FLOOR), others).view(np.uint32)
    return (
        float(values.min(initial=np.inf, where=ordinary)),
        float(values.max(initial=-np.inf, where=ordinary)),
        float(others.max(initial=-np.inf, where=lowest)),
        set(np.unique(kinds).tolist()),
    )


def _rounded(values: F32, bits: int, job: Job) -> F32:
    """Bins are narrow where values are dense, by the cube root of the density: least squares."""
    if dictionary_encode(values, 1 << bits):
        return values
    pieces = [values[span] for span in slices(len(values))]
    lows, highs, floors, kinds = zip(*job.map(_survey, pieces), strict=True)
    low, width, bins = min(lows), max(highs) - min(lows), (1 << bits) - len(set().union(*kinds))

    def cells(numbers: F32) -> NDArray[np.intp]:
        scaled: AnyArray = (numbers.astype(np.float64) - low) * (CELLS - 1) / (width or 1)
        return scaled.astype(np.intp)

    def density(piece: F32) -> AnyArray:
        # It is taken over wider cells, so that one common value does not draw many bins.
        coarse_cells = cells(piece[_is_ordinary(piece)]) // CELLS_PER_COARSE
        return np.bincount(coarse_cells, minlength=CELLS // CELLS_PER_COARSE)

    coarse = np.sum(job.map(density, pieces), axis=0) ** (1 / 3)
    # Empty cells count a little too, so that no bin joins values that lie far apart.
    before = np.cumsum(np.repeat(coarse + (coarse.mean() / 4 or 1), CELLS_PER_COARSE))
    bin_of = np.minimum(before * (bins / before[-1]), bins - 1).astype(np.uint16)

    def sums(piece: F32) -> AnyArray:
        members = bin_of[cells(numbers := piece[_is_ordinary(piece)])]
        return np.array([np.bincount(members, summed, bins) for summed in (numbers, None)])

    totals, sizes = reduce(np.add, job.stream(sums, pieces))
    means = totals / np.maximum(sizes, 1)

    def rounded(span: slice) -> F32:
        piece = np.where(_is_lowest(values[span]), np.float32(max(floors)), values[span])
        ordinary = _is_ordinary(piece)
        piece[ordinary] = means[bin_of[cells(piece[ordinary])]]
        return piece

    return computed(len(values), np.float32, rounded, job)
