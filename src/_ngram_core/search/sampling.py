"""Drawing sentences from a model: the checks and the set-up around the compiled sampler."""

import random
import sys
from collections.abc import Iterator

from _ngram_core.query.id_space import tokens_of
from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import Sentence
from _ngram_core.runtime.errors import OptionError
from _ngram_core.search.sampler import Sampler

# Below this, sampling is greedy.
LEAST_TEMPERATURE = 1e-9


def sample_tokens(
    model: Queryable,
    n: int,
    prompt: Sentence,
    seed: int | None,
    temperature: float,
    top_k: int | None,
    top_p: float | None,
    max_length: int,
    unknown: bool,
) -> Iterator[list[str]]:
    parts = model._parts()
    model._require_probabilities("sampling")
    size = len(parts.vocabulary)
    n = options.integer("n", n, 0)
    max_length = min(options.integer("max_length", max_length, 0), sys.maxsize)
    greedy = options.number("temperature", temperature, 0, 1e9) < LEAST_TEMPERATURE
    top_k = 0 if top_k is None else min(options.integer("top_k", top_k, 1), size)
    seed = None if seed is None else options.integer("seed", seed, 0)
    sampler = Sampler(
        parts.scorer,
        parts.vocabulary,
        seed=random.Random(seed).getrandbits(64),
        temperature=1 if greedy else temperature,
        top_k=1 if greedy else top_k,
        top_p=1 if top_p is None else options.number("top_p", top_p, 0, 1),
        with_unknown=unknown,
    )
    start = tokens_of(model, prompt, literally=False)
    if start[-1] == "</s>":
        raise OptionError("the prompt ends with </s>, so nothing can follow it")
    ids = model._ids(start)
    return (start[1:] + sampler.complete(ids, max_length) for _ in range(n))
