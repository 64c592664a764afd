"""From an n-gram model's file, or a mixture's, to its scorer."""

import math
from dataclasses import dataclass

import numpy as np

from _ngram_core.query.mixture.scorer import LINK, Component, Mixture
from _ngram_core.query.ngram.scorer import NgramScorer
from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.store.container import Container, model_with_counts
from _ngram_core.store.layout import RULES
from _ngram_core.store.stores import open_index, open_trie


def open_scorer(container: Container) -> NgramScorer:
    model = container.header["model"]
    sizes, names, smoothing = model["ngrams"], RULES[model["rule"]], model["smoothing"]
    index = open_index(container, model["index"], sizes) if "index" in model else None
    trie = None
    if "trie" in model:
        trie = open_trie(container, model["trie"], sizes[0], () if index else names)
    if model["rule"] == "backoff":
        penalty = math.log10(smoothing.get("alpha", 1))
        return NgramScorer(len(sizes), sizes[0], index, trie, None, penalty)
    counting = smoothing["k"], model["tokens"], names[0] != names[1]
    return NgramScorer(len(sizes), sizes[0], index, trie, counting)


def open_counter(container: Container) -> NgramScorer:
    """Return a scorer whose stored values are the raw counts."""
    model = model_with_counts(container)
    if model["rule"] != "backoff":
        return open_scorer(container)
    sizes = model["ngrams"]
    trie = open_trie(container, model["trie"], sizes[0], ["counts"])
    return NgramScorer(len(sizes), sizes[0], None, trie, (0, 0, False))


@dataclass(frozen=True)
class Part:
    """An n-gram model in a mixture. `links` has a LINK for each of the mixture's words."""

    container: Container
    weight: float
    links: AnyArray


def make_links(words: AnyArray, shares: AnyArray | float) -> AnyArray:
    links = np.empty(len(words), LINK)
    links["word"], links["share"] = words, shares
    return links


def parts_of(container: Container) -> list[Part]:
    """An n-gram model is a mixture of itself alone."""
    model = container.header["model"]
    if model["kind"] == "ngram":
        return [Part(container, 1, make_links(np.arange(model["ngrams"][0]), 1))]
    return [
        Part(
            Container(container.unchecked(component["model"]), container.name),
            component["weight"],
            np.frombuffer(container.snapshot(component["links"]), LINK),
        )
        for component in model["components"]
    ]


def mixture_scorer(parts: list[Part]) -> Mixture:
    components = (Component(open_scorer(p.container), p.weight, p.links) for p in parts)
    return Mixture(len(parts[0].links), tuple(components))
