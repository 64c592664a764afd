"""What a decoder returns."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class _Span(NamedTuple):
    text: str
    start: int
    end: int


class Word(_Span):
    """A decoded word and where it lies. It unpacks as `text, start, end`.

    Attributes
    ----------
    text : str
        The word.
    start : int
        The first frame of its first label.
    end : int
        The frame after the last one of its last label, so that `frames[start:end]` holds the word.
    confidence : float
        An estimate, from 0 to 1, of the probability that the word is right.
    labels : tuple of int
        The columns of the labels that wrote it.
    continues : bool
        Whether a stream has committed the first part of the same word earlier. That happens only in
        text without spaces.

    Examples
    --------
    >>> import numpy as np
    >>> from ngram_fast.decode import CTCDecoder
    >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
    >>> (best,) = decoder.decode_nbest(np.eye(4)[[2, 1, 3, 3, 2]], n=1)
    >>> word = best.words[1]
    >>> word.text, word.start, word.end, word.labels
    ('ba', 2, 5, (3, 2))
    """

    confidence: float
    labels: tuple[int, ...]
    continues: bool

    def __new__(
        cls,
        text: str,
        start: int,
        end: int,
        confidence: float = math.nan,
        labels: tuple[int, ...] = (),
        continues: bool = False,
    ) -> Self:
        word = super().__new__(cls, text, start, end)
        word.confidence, word.labels, word.continues = confidence, labels, continues
        return word

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | vars(self) | changes)

    def __repr__(self) -> str:
        return f"Word({self.text!r}, {self.start}, {self.end}, confidence={self.confidence:.2f})"


@dataclass(frozen=True)
class Hypothesis:
    """One text that a decoder has found. Its scores are natural logs.

    Attributes
    ----------
    text : str
        The text.
    score : float
        What the texts are ranked by: `acoustic` plus all that the model and the hotwords add.
    acoustic : float
        The recogniser's log-probability of the text, after `temperature` and `blank_penalty`.
    language : float
        The model's log-probability of the text, before `alpha` weighs it.
    words : list of Word
        The text's words, with their frames and confidences.

    Examples
    --------
    >>> import numpy as np
    >>> from ngram_fast.decode import CTCDecoder
    >>> decoder = CTCDecoder(["<blank>", " ", "a", "b"])
    >>> best, second = decoder.decode_nbest([[0, 0, 0.7, 0.3]], n=2)
    >>> best.text, round(best.acoustic, 2), len(best.words)
    ('a', -0.36, 1)
    """

    text: str
    score: float
    acoustic: float
    # The model's own score for the text, unweighted.
    language: float
    words: list[Word]
