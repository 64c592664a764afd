"""What `Model.evaluate` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evaluation:
    """How well a model predicts a text. `tokens` counts the words and one `</s>` a sentence."""

    perplexity: float
    perplexity_without_unknown: float
    bits_per_token: float
    logprob: float
    sentences: int
    tokens: int
    unknown: int
