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
    """How well one smoothing of one order predicts a held-out text. `compare` returns these.

    Attributes
    ----------
    text : str
        The name of the held-out text, which is "held-out" if it was given none.
    smoothing : str
        The name of the smoothing.
    order : int
        The length of the model's longest n-gram.
    perplexity : float
        The textbook's perplexity. It favours a model that is generous to `<unk>`.
    perplexity_without_unknown : float
        The perplexity over the known words and `</s>` alone.
    capped_perplexity : float
        The perplexity if no unknown word may outscore the model's rarest word. Rank by this one.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> (row,) = ng.compare(["the cat sat", "a dog ran"], ["the cat ran"], [2], ["add-one"])
    >>> row.smoothing, row.order, round(row.capped_perplexity, 1)
    ('add-one', 2, 5.5)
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
    """Find the perplexity of held-out text under each order and smoothing, counting only once.

    Parameters
    ----------
    source : path or file or iterable
        The text: files, sentences or a table, as in `train`.
    held_out : source or mapping from names to sources
        The text to measure the models on, or several texts by name.
    orders : list of int
        The orders to try.
    smoothings : list of str
        The smoothings to try, each with its default options. "stupid-backoff" has no perplexity.
    threads : int, optional
        How many threads to use, as in `train`.
    progress : callable, optional
        A function that is told how far the work is, as in `train`.
    memory : int or str, optional
        The most memory to use, as in `train`.
    temp_dir : path, optional
        The folder for what does not fit in memory, as in `train`.
    **given
        Any of `unit`, `normalize`, `vocabulary`, `min_count`, `max_vocabulary`, `encoding` and
        `text_field`, as in `train`.

    Returns
    -------
    list of Comparison
        A row for each smoothing, order and held-out text. `tabulate` and `draw` present them.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> text = ["the cat sat", "the cat ran", "a dog ran"]
    >>> rows = ng.compare(text, ["a cat ran"], [1, 2], ["add-one", "witten-bell"])
    >>> best = min(rows, key=lambda row: row.capped_perplexity)
    >>> best.smoothing, best.order
    ('witten-bell', 2)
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
    r"""Lay a comparison out as text, with a table for each held-out text.

    Parameters
    ----------
    rows : list of Comparison
        What `compare` returned.

    Returns
    -------
    list of str
        The lines of the tables, without line ends.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> text = ["the cat sat", "the cat ran", "a dog ran"]
    >>> rows = ng.compare(text, ["a cat ran"], [1, 2], ["add-one", "witten-bell"])
    >>> print(*ng.tabulate(rows), sep="\n")
    held-out: perplexity with unknown words capped (and without them)
                                   order 1               order 2
    add-one                      6.9 (6.9)             5.4 (5.4)
    witten-bell                  6.8 (6.8)             3.9 (3.9)
    """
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
    """Save a chart of capped perplexity by order, with a panel for each held-out text.

    It needs matplotlib, which the `plot` extra installs.

    Parameters
    ----------
    rows : list of Comparison
        What `compare` returned.
    path : path
        The file to write. Its name must end in .png, .svg or .pdf.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> rows = ng.compare(["the cat sat", "a dog ran"], ["the cat ran"], [1, 2], ["add-one"])
    >>> ng.draw(rows, "chart.svg")
    """
    chart_saver(path)(rows)
