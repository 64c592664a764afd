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
    """How a model file is brought into memory. It is the value of `Config.load_method`.

    Attributes
    ----------
    LAZY : int
        Map the file.
    POPULATE_OR_LAZY : int
        Map the file, as `LAZY` does.
    POPULATE_OR_READ : int
        Map the file, as `LAZY` does. This is the default.
    READ : int
        Read a private copy, which goes on answering whatever happens to the file.
    PARALLEL_READ : int
        Read a private copy, as `READ` does.

    Examples
    --------
    >>> from ngram_fast.compat import kenlm
    >>> kenlm.Config().load_method == kenlm.LoadMethod.POPULATE_OR_READ
    True
    """

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    """When KenLM advises against loading ARPA. Here, `Config.arpa_complain` has no effect.

    Attributes
    ----------
    ALL : int
        Always. This is the default.
    EXPENSIVE : int
        Only if loading is slow.
    NONE : int
        Never.

    Examples
    --------
    >>> from ngram_fast.compat import kenlm
    >>> kenlm.Config().arpa_complain == kenlm.ARPALoadComplain.ALL
    True
    """

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """The options for loading a `Model`.

    Attributes
    ----------
    load_method : LoadMethod
        `READ` and `PARALLEL_READ` take a private copy of a model file. The others map it.
    show_progress : bool
        It has no effect, since loading prints nothing.
    arpa_complain : ARPALoadComplain
        It has no effect either.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat import kenlm
    >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
    >>> config = kenlm.Config()
    >>> config.load_method = kenlm.LoadMethod.READ
    >>> kenlm.Model("model.ngf", config).order
    2
    """

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class LoadError(ng.Error, OSError):
    """KenLM's callers catch OSError."""


@adopt_hot_methods
class Model(KenlmFrontend):
    """A language model with the methods of `kenlm.Model`. `in` tells whether it knows a word.

    Parameters
    ----------
    path : str or bytes or path
        A model file, an ARPA file or a KenLM binary.
    config : Config, optional
        How to load it.

    Attributes
    ----------
    order : int
        The length of the longest n-gram.
    path : bytes
        The absolute path of the file.

    Raises
    ------
    OSError
        If the file cannot be loaded.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat import kenlm
    >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
    >>> model = kenlm.Model("model.ngf")
    >>> model.order, "cat" in model, round(model.score("the cat sat"), 2)
    (2, True, -2.0)
    """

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
        """Return the perplexity of one sentence.

        Parameters
        ----------
        sentence : str or bytes
            The words, with spaces between them.

        Returns
        -------
        float
            10 to the power of minus the mean log10 probability of the words and `</s>`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm
        >>> ng.train(["the cat sat", "the cat ran"], order=2).save("model.ngf")
        >>> model = kenlm.Model("model.ngf")
        >>> round(model.perplexity("the cat sat"), 2)
        3.16
        """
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
    """Make `import kenlm` give this module. Call it before importing a package that uses kenlm.

    Examples
    --------
    >>> import ngram_fast.compat.kenlm
    >>> ngram_fast.compat.kenlm.install()
    >>> import kenlm
    >>> kenlm.__name__
    'ngram_fast.compat.kenlm'
    """
    sys.modules["kenlm"] = sys.modules[__name__]
