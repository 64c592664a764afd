"""What a decoder returns."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class _Span(NamedTuple):
    text: str
    start: int
    end: int


class Word(_Span):
    """A word and its frames, `start:end`. It unpacks as `text, start, end`.

    `confidence` runs from 0 to 1, and `labels` has the columns of the labels that wrote the word.
    `continues` is true if a stream has committed the first part of the same word earlier, which
    happens only in text without spaces.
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
    """Scores are natural logs. `score` ranks: it is `acoustic` plus all that the weights add."""

    text: str
    score: float
    acoustic: float
    # The model's own score for the text, unweighted.
    language: float
    words: list[Word]
