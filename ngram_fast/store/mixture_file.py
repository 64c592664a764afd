"""Mixtures and class models: whole n-gram model files inside another, and links to their words."""

from dataclasses import asdict, dataclass
from typing import BinaryIO

import numpy as np

from _ngram_core.base.arrays import AnyArray
from _ngram_core.query.mixture import LINK, Component, Mixture
from ngram_fast.store.container import Container, ContainerWriter, Json
from ngram_fast.store.ngram_file import open_scorer
from ngram_fast.store.vocabulary import write_hashed_vocabulary
from ngram_fast.text.spellings import Spellings
from ngram_fast.text.tokenizer import Tokenizer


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


def write_mixture(
    file: BinaryIO, spellings: Spellings, tokenizer: Tokenizer, parts: list[Part], smoothing: Json
) -> None:
    writer = ContainerWriter(file, repr([smoothing, *(p.container.fingerprint for p in parts)]))
    model: Json = {"kind": "mixture", "smoothing": smoothing, "components": []}
    model["vocabulary"] = write_hashed_vocabulary(writer, spellings)
    for part in parts:
        part.container.verify()
        links, nested = (
            writer.add("links", [part.links]),
            writer.add("model", [part.container.data]),
        )
        model["components"].append({"weight": part.weight, "links": links, "model": nested})
    writer.finish({"tokenizer": asdict(tokenizer), "model": model})


def parts_of(container: Container) -> list[Part]:
    """An n-gram model is a mixture of itself alone."""
    model = container.header["model"]
    if model["kind"] == "ngram":
        return [Part(container, 1, make_links(np.arange(model["ngrams"][0]), 1))]
    return [
        Part(
            Container(container.unchecked(component["model"]), container.name),
            component["weight"],
            np.frombuffer(container.checked(component["links"]), LINK),
        )
        for component in model["components"]
    ]


def mixture_scorer(parts: list[Part]) -> Mixture:
    components = (Component(open_scorer(p.container), p.weight, p.links) for p in parts)
    return Mixture(len(parts[0].links), tuple(components))
