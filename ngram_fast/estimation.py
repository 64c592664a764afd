"""From counts to a table that can be scored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from _ngram_core.base.errors import OptionError, UnsupportedError
from _ngram_core.base.words import MAX_COUNT
from ngram_fast import options
from ngram_fast.job import Job
from ngram_fast.smoothing.registry import choose_estimator
from ngram_fast.store.container import Container
from ngram_fast.store.ngram_file import read_table
from ngram_fast.table.pruning import cut_off
from ngram_fast.table.table import Estimator, Table
from ngram_fast.text.sources import Reader


@dataclass(frozen=True)
class Estimation:
    estimator: Estimator
    cutoffs: list[int]

    @classmethod
    def of(
        cls, smoothing: str, cutoffs: Iterable[int] | None, settings: dict[str, Any], reader: Reader
    ) -> "Estimation":
        listed = [] if cutoffs is None else options.items("cutoffs", cutoffs)
        counts = [options.integer("each of cutoffs", count, 0, MAX_COUNT) for count in listed]
        if counts and counts[0]:
            raise OptionError("the first of cutoffs must be 0; drop rare words with min_count")
        return cls(choose_estimator(smoothing, reader, **settings), counts)

    @classmethod
    def like(
        cls,
        table: Table,
        name: str | None,
        cutoffs: Iterable[int] | None,
        settings: dict[str, Any],
        reader: Reader,
    ) -> "Estimation":
        """Without a new name or new settings, estimate as was done for `table`."""
        if name is None and all(value is None for value in settings.values()):
            settings = dict(table.smoothing["options"])
            if "weights" in settings:
                settings["weights"] = settings["weights"][: table.order]
        return cls.of(name or table.smoothing["name"], cutoffs, settings, reader)

    def apply(self, table: Table, job: Job) -> Table:
        table = self.estimator(table, job)
        return cut_off(table, self.cutoffs, job) if any(self.cutoffs) else table


def counts_to_add_to(container: Container, job: Job) -> Table:
    if reason := container.header["model"].get("incomplete"):
        raise UnsupportedError(
            f"cannot add to this model's counts: {reason} left them incomplete; "
            "train on all the text at once"
        )
    return read_table(container, job, counts=True, scores=False)


def lower_order(table: Table, order: int | None) -> Table:
    order = table.order if order is None else options.integer("order", order, 1, table.order)
    return replace(table, levels=table.levels[:order])
