"""Rounding each order's probabilities and back-offs to a few values, which the stores then code."""

from dataclasses import replace

import numpy as np

from _ngram_core.base.arrays import F32
from _ngram_core.store.index_builder import dictionary_encode
from ngram_fast.job import Job
from ngram_fast.table.backoff import require_backoff
from ngram_fast.table.table import Table

CELLS = 1 << 20
# Below this lie stand-ins for zero, such as -99. They would stretch the bins, and get their own.
FLOOR = -50


def quantise(table: Table, bits: int, job: Job) -> Table:
    if not table.is_backoff:
        require_backoff(table, "quantise")
    levels = job.stream(
        lambda level: level.with_columns(
            **{name: _rounded(v, bits) for name, v in level.columns.items() if name != "counts"}
        ),
        table.levels,
    )
    return replace(table, levels=list(levels), smoothing=table.smoothing | {"quantized": bits})


def _rounded(values: F32, bits: int) -> F32:
    """Bins are narrow where values are dense, by the cube root of the density: least squares."""
    if dictionary_encode(values, 1 << bits):
        return values
    result = values.copy()
    lowest = np.isfinite(values) & (values < FLOOR)
    if lowest.any():
        result[lowest] = values[lowest].max()
    # Zeros and NaN carry meanings, so they stay. Each of them, and -inf, takes a code.
    ordinary = (values >= FLOOR) & (values != 0)
    others = dictionary_encode(result[~ordinary], 8)
    assert others
    bins = (1 << bits) - len(others[1])
    if ordinary.any():
        numbers = values[ordinary].astype(np.float64)
        cells = ((numbers - numbers.min()) * (CELLS - 1) / (np.ptp(numbers) or 1)).astype(np.intp)
        # The density is taken over wider cells, so that one common value does not draw many bins.
        coarse = np.bincount(cells // 1024, minlength=CELLS // 1024) ** (1 / 3)
        # Empty cells count a little too, so that no bin joins values that lie far apart.
        before = np.cumsum(np.repeat(coarse + coarse.mean() / 4, 1024))
        members = np.minimum(before * (bins / before[-1]), bins - 1).astype(np.intp)[cells]
        means = np.bincount(members, numbers) / np.maximum(np.bincount(members), 1)
        result[ordinary] = means[members]
    return result
