"""The record of a mixture or a class model, and opening and describing one.

Its file holds whole model files of any kind, each with links from the mixture's words to its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from _ngram_core.query.mixture.scorer import LINK, Component, Mixture
from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.records import Json, Record, require
from _ngram_core.runtime.words import MARKERS
from _ngram_core.store.container import Container
from _ngram_core.store.header import Claims, ModelRecord
from _ngram_core.table.smoothed import Amount

# In a class model's component, this sets a class apart from a word that has none.
CLASS_PREFIX, WORD_PREFIX = "class:", "word:"


class ComponentRecord(Record):
    """One model in a mixture. `links` and `model` are sections."""

    weight: Amount
    links: int
    model: int


class MixtureRecord(ModelRecord):
    """A weighted sum of models. A class model is a mixture of one."""

    components: list[ComponentRecord]

    def check(self, claims: Claims) -> None:
        super().check(claims)
        require(len(self.components) == 1 or self.smoothing.name != "classes", "components")
        for component in self.components:
            claims.claim(component.links, "links")
            claims.claim(component.model, "model")


class LinkedModel(NamedTuple):
    """An open component. `links` has a LINK for each of the mixture's words."""

    model: OpenModel
    weight: float
    links: AnyArray


class MixtureModel(OpenModel):
    """A mixture or a class model, with its components open."""

    record_type = MixtureRecord
    record: MixtureRecord

    def open_scorer(self) -> Mixture:
        container = self.container
        self.components = [
            LinkedModel(
                OpenModel.of(Container(container.unchecked(component.model), container.name)),
                component.weight,
                np.frombuffer(container.snapshot(component.links), LINK),
            )
            for component in self.record.components
        ]
        return mixture_scorer(self.components)

    @property
    def storage(self) -> str:
        return self.components[0].model.storage

    def details(self) -> Json:
        shown = "weight", "order", "smoothing", "vocabulary", "ngrams"
        infos = [model.info() | {"weight": weight} for model, weight, _ in self.components]
        return {"components": [{key: info[key] for key in shown if key in info} for info in infos]}

    def word_classes(self) -> dict[str, str]:
        if self.record.smoothing.name != "classes":
            return super().word_classes()
        (component,) = self.components
        names = list(component.model.vocabulary)
        linked = list(zip(self.vocabulary, component.links["word"].tolist(), strict=True))
        return {
            word: names[number].removeprefix(CLASS_PREFIX)
            for word, number in linked[len(MARKERS) :]
            if names[number].startswith(CLASS_PREFIX)
        }


def make_links(words: AnyArray, shares: AnyArray | float) -> AnyArray:
    links = np.empty(len(words), LINK)
    links["word"], links["share"] = words, shares
    return links


def components_of(model: OpenModel) -> list[LinkedModel]:
    """A model of any other kind is a mixture of itself alone."""
    if isinstance(model, MixtureModel):
        return model.components
    return [LinkedModel(model, 1, make_links(np.arange(len(model.vocabulary)), 1))]


def mixture_scorer(components: Sequence[LinkedModel]) -> Mixture:
    scorers = (Component(model.scorer, weight, links) for model, weight, links in components)
    return Mixture(len(components[0].links), tuple(scorers))
