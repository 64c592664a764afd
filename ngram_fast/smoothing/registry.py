"""The estimators by name."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from _ngram_core.base.errors import OptionError
from ngram_fast import options
from ngram_fast.job import Job
from ngram_fast.smoothing.additive import add_k, add_one, mle
from ngram_fast.smoothing.kneser_ney import kneser_ney
from ngram_fast.table.table import Estimator, Table

# Each takes its options, checks them, and returns the estimator.
ESTIMATORS: dict[str, Callable[..., Estimator]] = {
    "add-one": add_one,
    "add-k": add_k,
    "mle": mle,
    "kneser-ney": kneser_ney,
}


def choose_estimator(name: str, **settings: Any) -> Estimator:
    """Settings that are None are left at the estimator's default."""
    configure = ESTIMATORS[options.choice("smoothing", name, ESTIMATORS)]
    given = {key: value for key, value in settings.items() if value is not None}
    for key in given.keys() - inspect.signature(configure).parameters.keys():
        raise OptionError(f"{key} does not apply to {name} smoothing")
    estimate = configure(**given)

    def named(table: Table, job: Job) -> Table:
        table = estimate(table, job)
        return replace(table, smoothing={"name": name, **table.smoothing})

    return named
