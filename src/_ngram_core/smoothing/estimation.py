"""From counts to a table that can be scored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import MAX_COUNT
from _ngram_core.smoothing.registry import choose_estimator
from _ngram_core.table.pruning import cut_off
from _ngram_core.table.table import Estimator, Table
from _ngram_core.text.sources import Reader


@dataclass(frozen=True)
class Estimation:
    """An estimator with its options checked, and the count cut-offs that follow it."""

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
            settings = dict(table.smoothing.options or {})
            if isinstance(settings.get("weights"), list):
                settings["weights"] = settings["weights"][: table.order]
        return cls.of(name or table.smoothing.name, cutoffs, settings, reader)

    def apply(self, table: Table, job: Job) -> Table:
        table = self.estimator(table, job)
        return cut_off(table, self.cutoffs, job) if any(self.cutoffs) else table


def lower_order(table: Table, order: int | None) -> Table:
    order = table.order if order is None else options.integer("order", order, 1, table.order)
    return replace(table, levels=table.levels[:order])
