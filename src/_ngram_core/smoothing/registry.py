"""The estimators by name. To add one, write its file and give it a line in ESTIMATORS."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, get_args

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.setting import Setting
from _ngram_core.table.corpus import HeldOut
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Estimator, Table
from _ngram_core.text.sources import Reader

# Each is a function in this folder that takes the options, and returns the estimator.
ESTIMATORS = {
    "add-one": "additive.add_one",
    "add-k": "additive.add_k",
    "mle": "additive.mle",
    "good-turing": "good_turing.good_turing",
    "witten-bell": "witten_bell.witten_bell",
    "absolute": "absolute.absolute",
    "interpolated": "jelinek_mercer.interpolated",
    "stupid-backoff": "stupid_backoff.stupid_backoff",
    "kneser-ney": "kneser_ney.kneser_ney",
}


def _configurer(name: str) -> Callable[..., Estimator]:
    module, function = ESTIMATORS[options.choice("smoothing", name, ESTIMATORS)].split(".")
    configure: Callable[..., Estimator] = getattr(
        import_module(f"{__package__}.{module}"), function
    )
    return configure


def _settings_of(name: str) -> dict[str, Setting]:
    """Return the estimator's options that are annotated with a Setting."""
    return {
        key: note
        for key, parameter in inspect.signature(_configurer(name)).parameters.items()
        for note in get_args(parameter.annotation)
        if isinstance(note, Setting)
    }


def setting_helps() -> dict[str, str]:
    """Return the help for each setting's flag. Estimators may share a setting's name."""
    helps: dict[str, str] = {}
    for name in ESTIMATORS:
        for key, setting in _settings_of(name).items():
            helps[key] = f"{helps.get(key, '')} {setting.help}".strip()
    return helps


def choose_estimator(name: str, reader: Reader, /, **given: Any) -> Estimator:
    """Check the options, and return an estimator that records them. None means the default."""
    configure = _configurer(name)
    parameters = inspect.signature(configure).parameters
    given = {key: value for key, value in given.items() if value is not None}
    for key in given.keys() - parameters.keys():
        raise OptionError(f"{key} is an option neither of this call nor of {name} smoothing")
    if "tune_on" in given:
        given["tune_on"] = HeldOut(given["tune_on"], reader)
    settings = {
        key: setting.checked(key, given[key]) if key in given else parameters[key].default
        for key, setting in _settings_of(name).items()
    }
    estimate = configure(**(given | settings))

    def recording(table: Table, job: Job) -> Table:
        table = estimate(replace(table, smoothing=Smoothing(), rule="backoff"), job)
        found = vars(table.smoothing) | {"options": settings | (table.smoothing.options or {})}
        return replace(table, smoothing=Smoothing(name=name, options={}).updated(**found))

    return recording
