"""What the decoder asks of a language model."""

from abc import ABC, abstractmethod
from typing import Any, Self

from _ngram_core.text.sources import FilePath


class AbstractLanguageModel(ABC):
    """The base class for a language model that is written in Python.

    A state is any object that stands for the words so far. Scores are natural logs, already
    weighted. `LanguageModel` describes each method in full.

    Examples
    --------
    >>> import numpy as np
    >>> from ngram_fast.compat.pyctcdecode import Alphabet, BeamSearchDecoderCTC, language_model
    >>> class AvoidsA(language_model.AbstractLanguageModel):
    ...     order = 1
    ...     def get_start_state(self): return None
    ...     def score_partial_token(self, partial_token): return 0.0
    ...     def score(self, prev_state, word, is_last_word=False): return -word.count("a"), None
    >>> decoder = BeamSearchDecoderCTC(Alphabet.build_alphabet(["a", "b"]), AvoidsA())
    >>> decoder.decode(np.array([[0.6, 0.4, 0.0]]))
    'b'
    """

    @property
    @abstractmethod
    def order(self) -> int:
        """The length of the longest n-gram. `prune_history` compares one word fewer."""

    @abstractmethod
    def get_start_state(self) -> Any:
        """Return the state before the first word."""

    @abstractmethod
    def score_partial_token(self, partial_token: str) -> float:
        """Return what an unfinished word adds to the score until it ends."""

    @abstractmethod
    def score(self, prev_state: Any, word: str, is_last_word: bool = False) -> tuple[float, Any]:
        """Return what a word adds to the score, and the state after it."""

    def reset_params(self, **params: Any) -> None:  # noqa: B027
        """Change some weights. By default a model has none."""

    def save_to_dir(self, filepath: FilePath) -> None:
        """Write the model into a folder."""
        raise NotImplementedError(f"a {type(self).__name__} cannot be saved")

    @classmethod
    def load_from_dir(cls, filepath: FilePath) -> Self:
        """Read what `save_to_dir` wrote."""
        raise NotImplementedError(f"a {cls.__name__} cannot be loaded")
