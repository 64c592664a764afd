"""Language models with the weights by which the decoder adds their scores."""

import json
import logging
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Real
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.search.ctc.wordwise.tables import Vocabularies
from _ngram_core.text.sources import FilePath, open_file
from ngram_fast.compat import kenlm
from ngram_fast.compat.pyctcdecode import _folders
from ngram_fast.compat.pyctcdecode._abstract_model import AbstractLanguageModel
from ngram_fast.compat.pyctcdecode._hotwords import HotwordScorer
from ngram_fast.compat.pyctcdecode._shared_model import SharedModel, vocabularies_of
from ngram_fast.compat.pyctcdecode.constants import (
    AVG_TOKEN_LEN,
    DEFAULT_ALPHA,
    DEFAULT_BETA,
    DEFAULT_SCORE_LM_BOUNDARY,
    DEFAULT_UNK_LOGP_OFFSET,
    LOG_BASE_CHANGE_FACTOR,
)

__all__ = [
    "AbstractLanguageModel",
    "HotwordScorer",
    "LanguageModel",
    "MultiLanguageModel",
    "load_unigram_set_from_arpa",
]

# The unigrams are taken not to fit a model if it has less than this share of them.
_FEWEST_KNOWN = 0.1

logger = logging.getLogger(__name__)


def load_unigram_set_from_arpa(arpa_path: FilePath) -> set[str]:
    """Read the words that pyctcdecode takes from an ARPA file: those that have a back-off.

    Parameters
    ----------
    arpa_path
        An uncompressed ARPA file, in UTF-8.

    Returns
    -------
    set of str
        The words, with any such markers.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat.pyctcdecode.language_model import load_unigram_set_from_arpa
    >>> ng.train(["the cat sat"], 2, "witten-bell").to_arpa("lm.arpa")
    >>> "cat" in load_unigram_set_from_arpa("lm.arpa")
    True
    """
    words = set()
    with open_file(arpa_path, hints=False) as file:
        rows = map(bytes.split, file)
        if [b"\\1-grams:"] not in rows:
            raise InputError(f"{arpa_path} is no ARPA file: it has no \\1-grams: section")
        for fields in filter(None, rows):
            if fields[0].startswith(b"\\"):
                break
            if len(fields) == 3:
                words.add(fields[1].decode(errors="replace"))
    return words


class LanguageModel(AbstractLanguageModel):
    """An n-gram model with its weights, which are attributes that may be changed.

    Parameters
    ----------
    kenlm_model
        A `Model` of the kenlm layer. One of the real kenlm module is loaded again from its path.
    unigrams
        The words that count as known. Without any, all the model's words do once they are
        finished, but every unfinished word counts as unknown.
    alpha
        Multiplies each word's log probability.
    beta
        Is added for each word.
    unk_score_offset
        Is added to the log10 probability of an unknown word.
    score_boundary
        Whether a text starts after `<s>` and ends with `</s>`.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat import kenlm, pyctcdecode
    >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
    >>> pyctcdecode.LanguageModel(kenlm.Model("lm.ngf"), ["the", "cat"], alpha=0.7).order
    2
    """

    JSON_ATTRS = ("alpha", "beta", "unk_score_offset", "score_boundary")
    _ATTRS_SERIALIZED_FILENAME = _folders.WEIGHTS
    _UNIGRAMS_SERIALIZED_FILENAME = _folders.UNIGRAMS

    def __init__(
        self,
        kenlm_model: kenlm.Model,
        unigrams: Iterable[str] | None = None,
        alpha: float = DEFAULT_ALPHA,
        beta: float = DEFAULT_BETA,
        unk_score_offset: float = DEFAULT_UNK_LOGP_OFFSET,
        score_boundary: bool = DEFAULT_SCORE_LM_BOUNDARY,
    ) -> None:
        self.alpha, self.beta = alpha, beta
        self.unk_score_offset, self.score_boundary = unk_score_offset, score_boundary
        plain_weights(self.serializable_attrs)
        if not isinstance(kenlm_model, kenlm.Model):
            if not hasattr(kenlm_model, "BaseScore"):
                raise OptionError(f"kenlm_model must be a kenlm.Model; got {kenlm_model!r}")
            kenlm_model = kenlm.Model(kenlm_model.path)
        words = [] if unigrams is None else options.items("unigrams", unigrams)
        self._shared = SharedModel.of(kenlm_model, words)
        if any(words) and len(self._unigram_set) < _FEWEST_KNOWN * len(set(words)):
            logger.warning(
                "The model has only %d of the unigrams, which begin with %r. "
                "Check that both have the same case, and that the unigrams hold no white space.",
                len(self._unigram_set),
                words[:3],
            )

    @property
    def _kenlm_model(self) -> kenlm.Model:
        return self._shared.model

    @property
    def _unigram_set(self) -> frozenset[str]:
        return self._shared.unigrams

    @property
    def order(self) -> int:
        """The length of the longest n-gram.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> pyctcdecode.LanguageModel(kenlm.Model("lm.ngf")).order
        2
        """
        return self._kenlm_model.order

    @property
    def serializable_attrs(self) -> dict[str, Any]:
        """The four weights by name.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> pyctcdecode.LanguageModel(kenlm.Model("lm.ngf")).serializable_attrs
        {'alpha': 0.5, 'beta': 1.5, 'unk_score_offset': -10.0, 'score_boundary': True}
        """
        return {name: getattr(self, name) for name in self.JSON_ATTRS}

    def reset_params(self, **params: Any) -> None:
        """Change some weights.

        Parameters
        ----------
        **params
            Any of `alpha`, `beta`, `unk_score_offset` and `score_boundary`. None changes nothing.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> model = pyctcdecode.LanguageModel(kenlm.Model("lm.ngf"))
        >>> model.reset_params(alpha=0.7)
        >>> model.alpha
        0.7
        """
        given = {name: params[name] for name in self.JSON_ATTRS if params.get(name) is not None}
        vars(self).update(plain_weights(given))

    def get_start_state(self) -> kenlm.State:
        """Start a text.

        Returns
        -------
        State
            The state before the first word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> model = pyctcdecode.LanguageModel(kenlm.Model("lm.ngf"), score_boundary=False)
        >>> model.get_start_state() == kenlm.State()
        True
        """
        state = kenlm.State()
        if self.score_boundary:
            self._kenlm_model.BeginSentenceWrite(state)
        return state

    # `WeightedModel` is the compiled form of the next two, and the decoder uses it where it can.
    def score_partial_token(self, partial_token: str) -> float:
        """Score an unfinished word, for pruning only.

        Parameters
        ----------
        partial_token
            Its letters so far.

        Returns
        -------
        float
            What is added to the text's score until the word ends.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> model = pyctcdecode.LanguageModel(kenlm.Model("lm.ngf"), ["the", "cat", "sat"])
        >>> model.score_partial_token("ca"), model.score_partial_token("do")
        (0.0, -10.0)
        """
        if partial_token in self._shared.prefixes:
            return 0.0
        return self.unk_score_offset * max(1, len(partial_token) / AVG_TOKEN_LEN)

    def score(
        self, prev_state: kenlm.State, word: str, is_last_word: bool = False
    ) -> tuple[float, kenlm.State]:
        """Score a finished word.

        Parameters
        ----------
        prev_state
            The state before the word.
        word
            The word. The last one is empty if the text ends in a space.
        is_last_word
            Whether to score the end of the text too.

        Returns
        -------
        tuple
            What is added to the text's score, and the state after the word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> model = pyctcdecode.LanguageModel(kenlm.Model("lm.ngf"))
        >>> score, state = model.score(model.get_start_state(), "the")
        >>> round(score, 2)
        1.25
        """
        model, after = self._kenlm_model, kenlm.State()
        log10 = model.BaseScore(prev_state, word, after)
        if word not in (self._unigram_set or model):
            log10 += self.unk_score_offset
        if is_last_word and self.score_boundary:
            log10 += model.BaseScore(after, "</s>", kenlm.State())
        return self.alpha * log10 * LOG_BASE_CHANGE_FACTOR + self.beta, after

    def save_to_dir(self, filepath: FilePath, unigram_encoding: str | None = None) -> None:
        """Write the weights, the unigrams and a copy of the model's file into a folder.

        Parameters
        ----------
        filepath
            The folder, which is made if need be. It may hold no other model.
        unigram_encoding
            The encoding of `unigrams.txt`. The default is UTF-8.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> pyctcdecode.LanguageModel(kenlm.Model("lm.ngf")).save_to_dir("saved")
        """
        _folders.save_model_files(
            filepath,
            Path(os.fsdecode(self._shared.path)),
            json.dumps(plain_weights(self.serializable_attrs)).encode(),
            self._shared.listing.encode(unigram_encoding or "utf-8"),
        )

    @staticmethod
    def parse_directory_contents(filepath: FilePath) -> dict[str, str]:
        """Find the three files of a saved language model.

        Parameters
        ----------
        filepath
            The folder.

        Returns
        -------
        dict
            Their paths, as `json_attrs`, `unigrams` and `kenlm`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> pyctcdecode.LanguageModel(kenlm.Model("lm.ngf")).save_to_dir("saved")
        >>> pyctcdecode.LanguageModel.parse_directory_contents("saved")["kenlm"][-6:]
        'lm.ngf'
        """
        return _folders.model_files(filepath)

    @classmethod
    def load_from_dir(cls, filepath: FilePath, unigram_encoding: str | None = None) -> Self:
        """Read a language model that this class or pyctcdecode saved.

        Parameters
        ----------
        filepath
            The folder.
        unigram_encoding
            The encoding of `unigrams.txt`. The default is UTF-8.

        Returns
        -------
        LanguageModel
            The model with its unigrams and weights.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat import kenlm, pyctcdecode
        >>> ng.train(["the cat sat"], 2, "witten-bell").save("lm.ngf")
        >>> pyctcdecode.LanguageModel(kenlm.Model("lm.ngf"), beta=2.0).save_to_dir("saved")
        >>> pyctcdecode.LanguageModel.load_from_dir("saved").beta
        2.0
        """
        files = cls.parse_directory_contents(filepath)
        with _folders.naming(files["json_attrs"]):
            weights = json.loads(Path(files["json_attrs"]).read_bytes())
            if not isinstance(weights, dict) or weights.keys() != set(cls.JSON_ATTRS):
                raise InputError(f"it must have exactly the keys {', '.join(cls.JSON_ATTRS)}")
        unigrams = _folders.read_unigrams(files["unigrams"], unigram_encoding or "utf-8")
        return cls(kenlm.Model(files["kenlm"]), unigrams, **weights)


class MultiLanguageModel(AbstractLanguageModel):
    """Scores each word as the mean of several models' scores. Its state is a list of theirs.

    Parameters
    ----------
    language_models
        Two or more models, each with weights of its own.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat import kenlm
    >>> from ngram_fast.compat.pyctcdecode.language_model import LanguageModel, MultiLanguageModel
    >>> ng.train(["the cat sat"], 2, "witten-bell").save("cats.ngf")
    >>> ng.train(["the dog ran"], 3, "witten-bell").save("dogs.ngf")
    >>> models = [LanguageModel(kenlm.Model(path)) for path in ("cats.ngf", "dogs.ngf")]
    >>> MultiLanguageModel(models).order
    3
    """

    def __init__(self, language_models: Sequence[AbstractLanguageModel]) -> None:
        self._language_models = options.items("language_models", language_models)
        if len(self._language_models) < 2:
            raise OptionError("a MultiLanguageModel needs two or more language models")

    @property
    def order(self) -> int:
        """The highest of the models' orders."""
        return int(max(model.order for model in self._language_models))

    def get_start_state(self) -> list[Any]:
        """Return a list of the models' states before the first word."""
        return [model.get_start_state() for model in self._language_models]

    def score_partial_token(self, partial_token: str) -> float:
        """Return the mean of the models' scores for an unfinished word."""
        return fmean(model.score_partial_token(partial_token) for model in self._language_models)

    def score(
        self, prev_state: Sequence[Any], word: str, is_last_word: bool = False
    ) -> tuple[float, list[Any]]:
        """Return the mean of the models' scores for a word, and a list of their states after it."""
        results = [
            model.score(state, word, is_last_word=is_last_word)
            for model, state in zip(self._language_models, prev_state, strict=True)
        ]
        return fmean(score for score, _ in results), [state for _, state in results]

    @cached_property
    def _vocabularies(self) -> Vocabularies:
        return vocabularies_of(model._shared for model in self._language_models)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_vocabularies"}


def plain_weights(weights: dict[str, Any]) -> dict[str, Any]:
    """Return some weights as Python's own floats and booleans."""
    for name, value in weights.items():
        if name == "score_boundary" and value not in (True, False):
            raise OptionError(f"score_boundary must be True or False; got {value!r}")
        if name != "score_boundary" and not isinstance(value, Real):
            raise OptionError(f"{name} must be a number; got {value!r}")
    return {
        name: bool(value) if name == "score_boundary" else float(value)
        for name, value in weights.items()
    }
