"""Matching a recogniser's or a typist's case to a model's."""

from collections.abc import Callable

from _ngram_core.runtime.words import MARKERS
from ngram_fast.model import Model

COMMON_WORDS = 1000


def checked_model(model: Model) -> Model:
    if not isinstance(model, Model):
        raise TypeError(f"expected a model from train or load, not {type(model).__name__}")
    return model


def case_of(model: Model) -> Callable[[str], str]:
    """Return what puts text in the model's case, if it has only one."""
    letters = "".join(checked_model(model).vocabulary[len(MARKERS) : COMMON_WORDS])
    return str.upper if letters.isupper() else str.lower if letters.islower() else str
