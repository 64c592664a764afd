"""Choosing a decoder's weights on a development set.

The best weights of a small set are partly luck, and strong weights do the most harm on text of
another kind. So of the weights that the set cannot tell from the best, the mildest are chosen.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import Job
from _ngram_core.search.ctc.error_rates import cer, characters, edit_shares, wer
from _ngram_core.search.ctc.frames import Rows
from _ngram_core.search.ctc.matching import decomposed, is_unspaced, writable_characters
from _ngram_core.search.ctc.searcher import LabelTable, Searcher

ALPHAS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.7)
BETAS = (-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0, 6.0)
TEMPERATURES = (1.0, 1.3, 1.6)
BLANK_PENALTIES = (0.0, 0.5, 1.0)

# Each input's share of the error rate.
Errors = NDArray[np.float64]


class Weights(NamedTuple):
    alpha: float
    beta: float
    temperature: float
    blank_penalty: float


def tune(
    searcher: Searcher,
    inputs: Sequence[tuple[LabelTable, Rows] | None],
    references: list[str],
    job: Job,
) -> tuple[Weights, float]:
    """Return the weights and their error rate. An input without frames is None."""
    letters = decomposed("".join("".join(references).split()))
    alphabet = set(decomposed("".join(writable_characters(searcher.labels, letters))))
    if 2 * sum(letter not in alphabet for letter in letters) > len(letters):
        raise InputError("the labels cannot spell the transcripts; are they in another case?")
    by_words = _has_words(references)
    plain = searcher.with_settings(temperature=1.0)
    frames = [item and (item[0], plain.sparse(item[1], softmax=False)) for item in inputs]

    def texts(weights: Weights) -> list[str]:
        weighted = searcher.with_settings(**weights._asdict())
        return [weighted.best_text(*item) if item else "" for item in frames]

    def errors(weights: Weights) -> Errors:
        found = texts(weights)
        shares = edit_shares(references, found, characters)
        return shares + edit_shares(references, found, str.split) if by_words else shares

    weights = mildest_of_the_best(explore(errors, job))
    return weights, (wer if by_words else cer)(references, texts(weights))


def _has_words(references: list[str]) -> bool:
    """Whether spaces set the words apart, so that counting wrong words makes sense."""
    letters = [letter for letter in "".join(references) if letter.isalpha()]
    has_spaces = any(len(text.split()) > 1 for text in references)
    return has_spaces and 2 * sum(map(is_unspaced, letters)) <= len(letters)


def explore(errors: Callable[[Weights], Errors], job: Job) -> dict[Weights, Errors]:
    """Try the model's weights on a wide grid; then the acoustic ones, around the best of those."""
    grid = [Weights(alpha, beta, 1.0, 0.0) for alpha, beta in product(ALPHAS, BETAS)]
    tried = dict(zip(grid, job.stream(errors, grid), strict=True))
    # Each cell is blended with its neighbours, which evens out some of the luck.
    rates = np.reshape([tried[weights].sum() for weights in grid], (len(ALPHAS), len(BETAS)))
    rates = np.pad(rates, 1, mode="edge")
    rates = rates[:-2] + 2 * rates[1:-1] + rates[2:]
    rates = rates[:, :-2] + 2 * rates[:, 1:-1] + rates[:, 2:]
    alpha, beta, _, _ = grid[rates.argmin()]

    nearby = [
        Weights(
            round(alpha * scale / temperature, 2),
            round((beta + shift) / temperature, 2),
            temperature,
            blank_penalty,
        )
        for temperature, blank_penalty in product(TEMPERATURES, BLANK_PENALTIES)
        for scale, shift in product((1, 0.8, 1.25), (0, -1, 1))
    ]
    return tried | dict(zip(nearby, job.stream(errors, nearby), strict=True))


def mildest_of_the_best(tried: dict[Weights, Errors]) -> Weights:
    """Weights are as good as the best if they are within one standard error of them."""
    best = min(tried.values(), key=np.sum)

    def is_as_good(weights: Weights) -> bool:
        extra = tried[weights] - best
        return bool(extra.sum() <= extra.std() * np.sqrt(len(extra)))

    return min(filter(is_as_good, tried), key=_strength)


def _strength(weights: Weights) -> float:
    """How far the weights take the search from what the recogniser alone would say."""
    against_acoustics = weights.temperature * (weights.alpha + 0.05 * abs(weights.beta))
    return against_acoustics + 0.1 * weights.blank_penalty
