"""Operations on whole columns. They work span by span, and use a spilled column in windows."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from _ngram_core.runtime.arrays import U32, AnyArray, Counts
from _ngram_core.runtime.job import Job, slices
from _ngram_core.table.counting_loops import tally
from _ngram_core.table.routing import MOST_WINDOWS, ColumnsOf, Routing, as_bits
from _ngram_core.table.row_loops import gather


def computed(
    size: int, dtype: DTypeLike, values_of: Callable[[slice], ArrayLike], job: Job
) -> AnyArray:
    column = np.empty(size, dtype)
    job.map(lambda span: column.__setitem__(span, values_of(span)), slices(size))
    return column


def accumulate(column: AnyArray) -> None:
    """Replace each value with the sum so far."""
    for span in slices(len(column)):
        piece = column[max(span.start - 1, 0) : span.stop]
        np.cumsum(piece, out=piece)


def taken(values: AnyArray, rows: U32) -> AnyArray:
    """values[rows] for one span, and for a row that does not exist the bits of MISSING."""
    out = np.empty(len(rows), values.dtype)
    gather(as_bits(values), rows, as_bits(out))
    return out


def window_cuts(column: AnyArray, job: Job) -> U32:
    """Return where the column's windows start after the first; none if it stays in memory."""
    if not job.memory.has_spilled or column.nbytes <= job.memory.window:
        return np.zeros(0, np.uint32)
    windows = min(math.ceil(column.nbytes / job.memory.window), MOST_WINDOWS // 2)
    return np.linspace(0, len(column), windows + 1)[1:-1].astype(np.uint32)


def look_up(
    answer: Callable[..., AnyArray],
    questions: ColumnsOf,
    cuts: U32,
    out: AnyArray,
    job: Job,
    spans: list[slice] | None = None,
) -> AnyArray:
    """Fill `out` with answer(*questions(span)), which reads where the first column points."""
    spans = spans or slices(len(out))
    if not len(cuts) or not spans:
        job.map(lambda span: out.__setitem__(span, answer(*questions(span))), spans)
        return out
    routing = Routing.by_keys(spans, lambda span: questions(span)[0], cuts, job)
    sent = routing.send(questions, [np.uint32] * len(questions(spans[0])))
    answers = sent[0].view(out.dtype) if out.itemsize == 4 else np.empty_like(out)
    job.map(
        lambda span: answers.__setitem__(span, answer(*(column[span] for column in sent))),
        slices(len(out)),
    )
    job.map(lambda span: routing.bring_back(answers, span, out[span]), spans)
    return out


def gathered(values: AnyArray, rows: U32, job: Job) -> AnyArray:
    """values[rows]"""
    out, cuts = np.empty(len(rows), values.dtype), window_cuts(values, job)
    return look_up(lambda piece: taken(values, piece), lambda span: [rows[span]], cuts, out, job)


def combine_at(combine: np.ufunc, out: AnyArray, rows: U32, values: AnyArray, job: Job) -> None:
    """combine.at(out, rows, values)"""

    def apply(piece: AnyArray, rows: U32, values: AnyArray) -> None:
        combine.at(piece, rows, values.astype(piece.dtype, copy=False))

    _update(out, apply, [rows, values], job)


def tallied(rows: U32, size: int, job: Job, dtype: DTypeLike = np.uint32) -> Counts:
    """Return how often each of `size` rows is named."""
    counts = np.zeros(size, dtype)
    _update(counts, lambda piece, rows: tally(rows, piece), [rows], job)
    return counts


def _update(out: AnyArray, apply: Callable[..., None], columns: list[AnyArray], job: Job) -> None:
    """Call apply(out, *columns) span by span. It writes where the first column points."""
    spans = slices(len(columns[0]))
    if not len(cuts := window_cuts(out, job)):
        for span in spans:
            apply(out, *(column[span] for column in columns))
        return
    routing = Routing.by_keys(spans, columns[0].__getitem__, cuts, job)
    sent = routing.send(lambda span: [c[span] for c in columns], [c.dtype for c in columns])
    bounds = pairwise([0, *cuts.tolist(), len(out)])
    for window, (first, stop) in zip(routing.windows, bounds, strict=False):
        # In a copy, or the kernel would write the same pages out again and again.
        piece, (rows, *others) = out[first:stop].copy(), (column[window] for column in sent)
        for span in slices(len(rows)):
            apply(piece, rows[span] - np.uint32(first), *(column[span] for column in others))
        out[first:stop] = piece
