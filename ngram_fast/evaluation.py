"""Perplexity and its relatives."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import Job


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


def summarise(blocks: Iterable[NDArray[Any]], job: Job) -> Evaluation:
    logprob = known_logprob = 0.0
    sentences = tokens = unknown = 0
    for scores in blocks:
        logprob += float(scores["logprob"].sum())
        known_logprob += float(scores["known_logprob"].sum())
        sentences += len(scores)
        tokens += int(scores["tokens"].sum())
        unknown += int(scores["unknown"].sum())
        job.report("scoring tokens", tokens, None)
    if not sentences:
        raise InputError("the text is empty: it has no line or sentence with a word in it")
    return Evaluation(
        perplexity=_perplexity(logprob, tokens),
        perplexity_without_unknown=_perplexity(known_logprob, tokens - unknown),
        bits_per_token=abs(logprob) / tokens * math.log2(10),
        logprob=logprob,
        sentences=sentences,
        tokens=tokens,
        unknown=unknown,
    )


def _perplexity(logprob: float, tokens: int) -> float:
    try:
        return math.pow(10, -logprob / tokens)
    except OverflowError:
        return math.inf
