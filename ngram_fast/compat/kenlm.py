"""The kenlm module's API. After `install()`, `import kenlm` gives this module."""

import os
import sys
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import ngram_fast as ng
from _ngram_core.embed.kenlm_layer import FullScoreReturn, KenlmFrontend, State
from _ngram_core.query.frontend import adopt_hot_methods
from _ngram_core.store.stores import open_start_logprobs
from ngram_fast.model import LostModel

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
    "install",
]


class LoadMethod(IntEnum):
    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """READ and PARALLEL_READ take a private copy; the rest map. Loading prints nothing."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class LoadError(ng.Error, OSError):
    """KenLM's callers catch OSError."""


@adopt_hot_methods
class Model(KenlmFrontend):
    """A model file or an ARPA file."""

    def __init__(self, path: str | bytes | os.PathLike[str], config: Config | None = None) -> None:
        copied = config is not None and config.load_method >= LoadMethod.READ
        try:
            model = ng.load(os.fsdecode(path), mmap=not copied)
        except ng.Error as error:
            raise LoadError(str(error)) from error
        self._wrap(model, os.fsencode(os.path.abspath(path)))

    def _wrap(self, model: ng.Model, path: bytes) -> None:
        start = open_start_logprobs(model._parts().container)
        self._share(model, None if start is None else start.after)
        self._model, self.path, self.order = model, path, model.order

    def perplexity(self, sentence: str | bytes) -> float:
        # The shared `perplexity` is for arrays, and would take longer than scoring a sentence.
        scores = [score for score, _, _ in self.full_scores(sentence)]
        return float(10 ** (-sum(scores) / len(scores)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _around, (self._model, self.path)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"


LanguageModel = Model


def _around(model: ng.Model | LostModel, path: bytes) -> Model | LostModel:
    if isinstance(model, LostModel):
        return replace(model, stands_for=Model)
    restored = Model.__new__(Model)
    restored._wrap(model, path)
    return restored


def install() -> None:
    """Call this before importing any package that imports kenlm."""
    sys.modules["kenlm"] = sys.modules[__name__]
