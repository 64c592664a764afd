"""Re-ranking an n-best list."""

import math
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from _ngram_core.runtime import options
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
    """Rank a recogniser's best texts again, with a language model's scores added to their own.

    An unknown word scores no higher than the model's rarest word. If the model has only one case,
    the texts are scored in that case.

    Parameters
    ----------
    model : Model
        The language model.
    nbest : iterable of (str, float) or of Hypothesis
        Each text with its score as a natural log, or what `CTCDecoder.decode_nbest` returned. Of a
        `Hypothesis`, only the acoustic score is used.
    alpha : float
        What the model's log-probability, as a natural log, is multiplied by.
    beta : float
        What is added for each word.

    Returns
    -------
    list of (str, float)
        Each text with its new score, the best first.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> for text, score in ng.rescore(model, [("the cat sad", -3.0), ("the cat sat", -3.2)]):
    ...     print(text, round(score, 2))
    the cat sat -6.01
    the cat sad -6.44
    """
    weight = options.number("alpha", alpha, 0, 1e9) * math.log(10)
    beta = options.number("beta", beta, -1e9, 1e9)
    match = case_of(model)
    candidates = []
    for each in nbest:
        if isinstance(each, str):
            raise TypeError(
                "nbest holds (text, score) pairs or the decoder's hypotheses, not texts"
            )
        text, score = (each.text, each.acoustic) if isinstance(each, Heard) else each
        candidates.append((text, options.number("each score", score, -math.inf, 1e300)))
    logprobs = model._ranking_scores([match(text) for text, _ in candidates])["logprob"].tolist()
    rescored = [
        # A weight of 0 also cancels a log-probability of -inf.
        (text, score + (weight and weight * logprob) + beta * len(text.split()))
        for (text, score), logprob in zip(candidates, logprobs, strict=True)
    ]
    return sorted(rescored, key=lambda pair: -pair[1])
