"""Searching for the weights. A small set's best cell is partly luck, so its neighbours count."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ngram_fast.job import Job

ALPHAS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.7)
BETAS = (-2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0, 6.0)
TEMPERATURES = (1.0, 1.3, 1.6)
BLANK_PENALTIES = (0.0, 0.5, 1.0)


class Weights(NamedTuple):
    alpha: float
    beta: float
    temperature: float
    blank_penalty: float


def best_weights(errors: Callable[[Weights], float], job: Job) -> Weights:
    """First the model's weights on a wide grid; then the acoustic ones, around that."""
    grid = [Weights(alpha, beta, 1, 0) for alpha, beta in product(ALPHAS, BETAS)]
    cost = np.pad(np.reshape(list(job.stream(errors, grid)), (len(ALPHAS), -1)), 1, mode="edge")
    cost = cost[:-2] + 2 * cost[1:-1] + cost[2:]
    cost = cost[:, :-2] + 2 * cost[:, 1:-1] + cost[:, 2:]
    alpha, beta, _, _ = grid[cost.argmin()]

    groups = []
    for temperature, blank_penalty in product(TEMPERATURES, BLANK_PENALTIES):
        nearby = [
            Weights(
                round(alpha * scale / temperature, 2),
                round((beta + shift) / temperature, 2),
                temperature,
                blank_penalty,
            )
            for scale, shift in product((1, 0.8, 1.25), (0, -1, 1))
        ]
        found = list(job.stream(errors, nearby))
        groups.append((sum(sorted(found)[:3]), nearby[int(np.argmin(found))]))
    return min(groups, key=lambda group: group[0])[1]
