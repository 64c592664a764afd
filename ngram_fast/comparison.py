"""Perplexity by order and smoothing, from one counting pass."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from _ngram_core.query.trials import try_each
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError, UnsupportedError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import MAX_ORDER
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.atomic import replacing, require_writable
from _ngram_core.table.corpus import CorpusOptions, HeldOut
from _ngram_core.text.sources import FilePath, Source
from ngram_fast.training import count_source

SMOOTHINGS = ("add-one", "good-turing", "witten-bell", "absolute", "interpolated", "kneser-ney")


@dataclass(frozen=True)
class Comparison:
    """How well one smoothing of one order predicts a held-out text.

    Rank by `capped_perplexity`, in which no unknown word outscores the model's rarest word.
    `perplexity` is the textbook's, and favours a model that is generous to `<unk>`.
    """

    text: str
    smoothing: str
    order: int
    perplexity: float
    perplexity_without_unknown: float
    capped_perplexity: float


def compare(
    source: Source,
    held_out: Source | Mapping[str, Source],
    orders: Iterable[int] = (1, 2, 3),
    smoothings: Iterable[str] = SMOOTHINGS,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    **given: Any,
) -> list[Comparison]:
    """Return the perplexity of each held-out text under each order and smoothing.

    `held_out` is one source, or several by name. Other options are `train`'s `unit`, `normalize`,
    `vocabulary`, `min_count`, `max_vocabulary`, `encoding` and `text_field`.
    """
    orders = sorted(
        {
            options.integer("each of orders", order, 1, MAX_ORDER)
            for order in options.items("orders", orders)
        }
    )
    job = Job.of(threads, progress, memory, temp_dir, None)
    reading = CorpusOptions.of(job, None, **given)
    estimations = {
        name: Estimation.of(name, None, {}, reading.reader)
        for name in options.items("smoothings", smoothings)
    }
    # The name only spares a wait. Once there is a model, its scorer is asked.
    if not orders or not estimations or "stupid-backoff" in estimations:
        raise OptionError("compare needs orders and smoothings; stupid-backoff has no perplexity")
    with job.memory.bounding():
        table = count_source(source, reading, orders[-1], job)
    sources = held_out if isinstance(held_out, Mapping) else {"held-out": held_out}
    texts = {
        name: HeldOut(text, reading.reader).ids(table.spellings, table.tokenizer)
        for name, text in sources.items()
    }
    return [Comparison(*row) for row in try_each(table, estimations, orders, texts, job)]


def tabulate(rows: list[Comparison]) -> list[str]:
    """Return what `compare` found as lines of text, a table for each held-out text."""
    orders = sorted({row.order for row in rows})
    lines = []
    for text in dict.fromkeys(row.text for row in rows):
        lines += [
            "",
            f"{text}: perplexity with unknown words capped (and without them)",
            " " * 16 + "".join(f"{f'order {order}':>22}" for order in orders),
        ]
        for name, group in groupby((r for r in rows if r.text == text), lambda r: r.smoothing):
            cells = (
                f"{r.capped_perplexity:,.1f} ({r.perplexity_without_unknown:,.1f})" for r in group
            )
            lines.append(f"{name:16}" + "".join(f"{cell:>22}" for cell in cells))
    return lines[1:]


def chart_saver(path: FilePath) -> Callable[[list[Comparison]], None]:
    """Check now that a chart can be drawn to this .png, .svg or .pdf file."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise UnsupportedError("drawing needs matplotlib: install ngram-fast[plot]") from None
    suffix = os.path.splitext(path)[1][1:].lower()
    kind = options.choice("the chart's suffix", suffix, ("png", "svg", "pdf"))
    require_writable(path)

    def save(rows: list[Comparison]) -> None:
        texts = list(dict.fromkeys(row.text for row in rows))
        figure = Figure(figsize=(1.5 + 4 * len(texts), 4), layout="constrained")
        panels = figure.subplots(1, len(texts), sharey=True, squeeze=False)[0]
        for panel, text in zip(panels, texts, strict=True):
            own = [row for row in rows if row.text == text]
            for name, group in groupby(own, lambda row: row.smoothing):
                points = {
                    r.order: r.capped_perplexity for r in group if r.capped_perplexity < np.inf
                }
                panel.plot(list(points), list(points.values()), marker="o", label=name)
            panel.set(xlabel="order", xticks=sorted({row.order for row in own}), yscale="log")
            panel.set_title(text, parse_math=False)
        panels[0].set_ylabel("perplexity, unknown words capped")
        panels[-1].legend()
        with replacing(path) as file:
            figure.savefig(file, format=kind)

    return save


def draw(rows: list[Comparison], path: FilePath) -> None:
    """Draw what `compare` returned, one panel for each text. It needs matplotlib."""
    chart_saver(path)(rows)
