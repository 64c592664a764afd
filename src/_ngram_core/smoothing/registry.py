"""The estimators by name."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.absolute import absolute
from _ngram_core.smoothing.additive import add_k, add_one, mle
from _ngram_core.smoothing.good_turing import good_turing
from _ngram_core.smoothing.jelinek_mercer import interpolated
from _ngram_core.smoothing.kneser_ney import kneser_ney
from _ngram_core.smoothing.stupid_backoff import stupid_backoff
from _ngram_core.smoothing.witten_bell import witten_bell
from _ngram_core.table.table import Estimator, Table
from _ngram_core.text.corpus import HeldOut
from _ngram_core.text.sources import Reader

# Each takes its options, checks them, and returns the estimator.
ESTIMATORS: dict[str, Callable[..., Estimator]] = {
    "add-one": add_one,
    "add-k": add_k,
    "mle": mle,
    "good-turing": good_turing,
    "witten-bell": witten_bell,
    "absolute": absolute,
    "interpolated": interpolated,
    "stupid-backoff": stupid_backoff,
    "kneser-ney": kneser_ney,
}


def choose_estimator(name: str, reader: Reader, **settings: Any) -> Estimator:
    """Settings that are None are left at the estimator's default."""
    configure = ESTIMATORS[options.choice("smoothing", name, ESTIMATORS)]
    given = {key: value for key, value in settings.items() if value is not None}
    for key in given.keys() - inspect.signature(configure).parameters.keys():
        raise OptionError(f"{key} is an option neither of this call nor of {name} smoothing")
    if "tune_on" in given:
        given["tune_on"] = HeldOut(given["tune_on"], reader)
    estimate = configure(**given)

    def named(table: Table, job: Job) -> Table:
        table = estimate(replace(table, smoothing={}), job)
        return replace(table, smoothing={"name": name, "options": {}, **table.smoothing})

    return named
