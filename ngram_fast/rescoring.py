"""Re-ranking an n-best list."""

import math
from collections.abc import Iterable

from ngram_fast import options
from ngram_fast.model import Model


def rescore(
    model: Model, nbest: Iterable[tuple[str, float]], alpha: float = 0.5, beta: float = 0.0
) -> list[tuple[str, float]]:
    """Return (text, score) pairs, the best first. Scores are natural logs, as the decoder's are.

    Each gains `alpha` times the model's log-probability, and `beta` for each word.
    """
    weight = options.number("alpha", alpha, 0, 1e9) * math.log(10)
    beta = options.number("beta", beta, -1e9, 1e9)
    rescored = [
        (text, score + (weight and weight * model.score(text)) + beta * len(text.split()))
        for text, score in nbest
    ]
    return sorted(rescored, key=lambda pair: -pair[1])
