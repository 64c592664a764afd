"""Hotwords as pyctcdecode scores them: word by word, whatever phrases they came in."""

from collections.abc import Iterable
from typing import Self

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from ngram_fast.compat.pyctcdecode.constants import DEFAULT_HOTWORD_WEIGHT


def words_of(hotwords: Iterable[str] | None) -> list[str]:
    is_empty = hotwords is None or (isinstance(hotwords, str) and not hotwords)
    phrases = [] if is_empty else options.items("hotwords", hotwords)
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise OptionError(f"hotwords must be a list of strings; got {phrases[:10]}")
    return " ".join(phrases).split()


class HotwordScorer:
    """Tells what hotwords add to a text's score. `in` tells whether any starts with some letters.

    Parameters
    ----------
    hotwords
        Words or phrases. Each word of a phrase counts by itself.
    weight
        What each adds.

    Examples
    --------
    >>> from ngram_fast.compat.pyctcdecode.language_model import HotwordScorer
    >>> "bu" in HotwordScorer(["bugs bunny"])
    True
    """

    def __init__(
        self, hotwords: Iterable[str] | None = None, weight: float = DEFAULT_HOTWORD_WEIGHT
    ) -> None:
        self._weight = weight
        # The length of the shortest hotword with each prefix.
        self._shortest = {
            word[:size]: len(word)
            for word in sorted(words_of(hotwords), key=len, reverse=True)
            for size in range(len(word) + 1)
        }

    @classmethod
    def build_scorer(
        cls, hotwords: Iterable[str] | None = None, weight: float = DEFAULT_HOTWORD_WEIGHT
    ) -> Self:
        """Make a scorer.

        Parameters
        ----------
        hotwords
            Words or phrases.
        weight
            What each word adds.

        Returns
        -------
        HotwordScorer
            The same as the class itself makes.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode.language_model import HotwordScorer
        >>> HotwordScorer.build_scorer(["bugs"], 2.0).score("bugs")
        2.0
        """
        return cls(hotwords, weight)

    def __contains__(self, item: str) -> bool:
        return item in self._shortest

    def score(self, text: str) -> float:
        """Score finished words.

        Parameters
        ----------
        text
            Words with spaces between them.

        Returns
        -------
        float
            The weight, for each hotword in the text.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode.language_model import HotwordScorer
        >>> HotwordScorer(["bugs bunny"]).score("a bunny with bugs")
        20.0
        """
        return self._weight * sum(self._shortest.get(word) == len(word) for word in text.split())

    def score_partial_token(self, token: str) -> float:
        """Score an unfinished word.

        Parameters
        ----------
        token
            Its letters so far.

        Returns
        -------
        float
            The weight, times the share of the shortest hotword that they spell.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode.language_model import HotwordScorer
        >>> HotwordScorer(["bugs bunny"]).score_partial_token("bu")
        5.0
        """
        return self._weight * len(token) / self._shortest[token] if token in self else 0.0
