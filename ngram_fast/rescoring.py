"""Re-ranking an n-best list."""

import math
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from ngram_fast import options
from ngram_fast.casing import case_of
from ngram_fast.model import Model


@runtime_checkable
class Heard(Protocol):
    """The decoder's `Hypothesis`."""

    @property
    def text(self) -> str: ...
    @property
    def acoustic(self) -> float: ...


def rescore(
    model: Model, nbest: Iterable[tuple[str, float] | Heard], alpha: float = 0.5, beta: float = 0.0
) -> list[tuple[str, float]]:
    """Return (text, score) pairs, the best first. Scores are natural logs, as the decoder's are.

    Each gains `alpha` times the model's log-probability, and `beta` for each word.
    """
    weight = options.number("alpha", alpha, 0, 1e9) * math.log(10)
    beta = options.number("beta", beta, -1e9, 1e9)
    match = case_of(model)
    rescored = []
    for each in nbest:
        if isinstance(each, str):
            raise TypeError(
                "nbest holds (text, score) pairs or the decoder's hypotheses, not texts"
            )
        text, score = (each.text, each.acoustic) if isinstance(each, Heard) else each
        score = options.number("each score", score, -math.inf, 1e300)
        language = weight and weight * model.score(match(text))
        rescored.append((text, score + language + beta * len(text.split())))
    return sorted(rescored, key=lambda pair: -pair[1])
