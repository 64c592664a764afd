"""What a decoder returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ngram_fast.decode.labels import Label


class Word(NamedTuple):
    """A word, the frame where its first label starts, and the frame after its last starts."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Hypothesis:
    """Scores are natural logs. `score` ranks: it is `acoustic` plus all that the weights add."""

    text: str
    score: float
    acoustic: float
    # The model's own score for the text, unweighted.
    language: float
    words: list[Word]


def words_of(path: list[tuple[int, int]], labels: Sequence[Label]) -> list[Word]:
    words: list[Word] = []
    text, start, last = "", 0, 0
    for number, frame in path:
        label = labels[number]
        if label.starts_word and text:
            words.append(Word(text, start, last + 1))
            text = ""
        if label.text:
            text, start, last = text + label.text, start if text else frame, frame
    return [*words, Word(text, start, last + 1)] if text else words
