"""The probability that a decoded word is right.

It is a logistic regression on three things: how much of the beam agreed on the word's labels, how
sure the recogniser was of its frames, and how likely the language model finds it. The coefficients
were fitted on development sets of noisy speech, telephone speech and blurred print.
"""

import math
from dataclasses import dataclass

INTERCEPT, AGREEMENT, AGREEMENT_AT_END, CERTAINTY, LANGUAGE = 1.92, 0.53, 0.29, 0.63, 1.42
# Less doubt than this makes a word no surer.
LEAST_DOUBT = 0.01
# The language model's log probability for each byte of a word: the worst that counts, and the
# usual one, which stands in where there is no model.
WORST_PER_BYTE, USUAL_PER_BYTE = -4.0, -1.2


@dataclass(frozen=True)
class Evidence:
    """What the search noted for a word's labels, and for the label after them."""

    shares: list[float]
    doubts: list[float]
    # The language model's log probability, or None without a model.
    language: float | None
    size_in_bytes: int


def confidence(word: Evidence) -> float:
    per_byte = USUAL_PER_BYTE
    if word.language is not None:
        per_byte = min(max(word.language / (word.size_in_bytes + 1), WORST_PER_BYTE), 0)
    log_odds = (
        INTERCEPT
        + AGREEMENT * _sureness(-math.log(sum(word.shares) / len(word.shares) + 1e-4))
        + AGREEMENT_AT_END * _sureness(-math.log(word.shares[-1] + 1e-4))
        + CERTAINTY * _sureness(sum(word.doubts))
        + LANGUAGE * per_byte
    )
    return 1 / (1 + math.exp(-log_odds))


def _sureness(doubt: float) -> float:
    return -math.log(LEAST_DOUBT + max(doubt, 0))
