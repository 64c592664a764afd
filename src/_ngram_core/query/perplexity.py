"""Perplexity and its relatives."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import Job


def perplexity(logprob: float | AnyArray, tokens: int | AnyArray) -> Any:
    """Return the perplexity of one text, or of each in an array. It may be infinite."""
    with np.errstate(over="ignore"):
        return 10 ** np.divide(-logprob, tokens)


def summarise(blocks: Iterable[AnyArray], job: Job) -> dict[str, Any]:
    """Add up the scores of a text's sentences, and return the fields of an `Evaluation`."""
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
    return {
        "perplexity": float(perplexity(logprob, tokens)),
        "perplexity_without_unknown": float(perplexity(known_logprob, tokens - unknown)),
        "bits_per_token": abs(logprob) / tokens * math.log2(10),
        "logprob": logprob,
        "sentences": sentences,
        "tokens": tokens,
        "unknown": unknown,
    }
