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
    new_word = True
    for number, frame in path:
        label = labels[number]
        new_word |= label.starts_word
        if label.text and new_word:
            words.append(Word(label.text, frame, frame + 1))
            new_word = False
        elif label.text:
            words[-1] = Word(words[-1].text + label.text, words[-1].start, frame + 1)
    return words
