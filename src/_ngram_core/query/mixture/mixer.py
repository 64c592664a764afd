"""Making a mixture of models: their common vocabulary, their weights, and the result."""

from typing import BinaryIO

import numpy as np

from _ngram_core.query.mixture.kind import LinkedModel, components_of, make_links, mixture_scorer
from _ngram_core.query.mixture.writing import write_mixture
from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.arrays import F64, AnyArray
from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import UNK
from _ngram_core.store.ngram_file import read_table
from _ngram_core.table.backoff import require_backoff
from _ngram_core.table.blending import blend
from _ngram_core.table.corpus import HeldOut
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Table
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.spellings import Spellings, rank_words
from _ngram_core.text.tokenizer import common_tokenizer

MOST_EM_ITERATIONS = 1000
EM_TOLERANCE = 1e-5


class Mixer:
    """Mixes models, with weights that are fitted to `held_out` if that is given."""

    def __init__(
        self, models: list[OpenModel], weights: list[float], held_out: HeldOut | None, job: Job
    ) -> None:
        self._models, self._given_weights = models, weights
        self._held_out, self._job = held_out, job
        self._tokenizer = common_tokenizer([model.tokenizer for model in models])
        # The links, and each model's own unigrams, stay in memory throughout.
        job.memory.hold_vocabulary(max(len(model.vocabulary) for model in models), 0)
        self._spellings, self._links = _common_vocabulary(models)
        self._components = list(map(_relinked, models, self._links))

    def write(self, file: BinaryIO) -> None:
        """Write a mixture that holds each model whole."""
        weights = self._weights()
        weighted = [
            component._replace(weight=weight * component.weight)
            for weight, own in zip(weights, self._components, strict=True)
            for component in own
        ]
        smoothing = Smoothing(name="mixture", weights=weights)
        write_mixture(file, self._spellings, self._tokenizer, weighted, smoothing)

    def static_table(self) -> Table:
        """Return one back-off model that stands for the mixture."""
        if any(model.record.kind != "ngram" for model in self._models):
            raise UnsupportedError("a static mixture takes n-gram models, not classes or mixtures")
        tables = [
            read_table(model.container, self._job, counts=False, scores=True)
            for model in self._models
        ]
        for table in tables:
            require_backoff(table, "make a static mixture with")
        return blend(tables, self._weights(), self._spellings, self._links, self._job)

    def _weights(self) -> list[float]:
        if self._held_out is None:
            return self._given_weights
        ids = self._held_out.ids(self._spellings, self._tokenizer)
        rows = self._job.stream(
            lambda own: mixture_scorer(own).probabilities(ids), self._components
        )
        return _fit_weights(np.array(list(rows)))


def _common_vocabulary(models: list[OpenModel]) -> tuple[Spellings, list[AnyArray]]:
    """Return all the models' words, and for each model their ids and shares there."""
    words = WordCollector()
    ids = [Spellings.of(model.vocabulary).ids_in(words) for model in models]
    frequencies = np.zeros(len(words))
    for model, own in zip(models, ids, strict=True):
        frequencies[own] += 10 ** model.scorer.unigrams()
    spellings, new_ids = rank_words(words, frequencies)
    links = []
    for own in ids:
        linked = np.full(len(spellings), UNK)
        linked[new_ids[own]] = np.arange(len(own))
        links.append(make_links(linked, np.where(linked == UNK, 1 / np.sum(linked == UNK), 1)))
    return spellings, links


def _relinked(model: OpenModel, links: AnyArray) -> list[LinkedModel]:
    """The model's components, linked straight to the new vocabulary."""
    components = []
    for component in components_of(model):
        inner = component.links[links["word"]]
        direct = make_links(inner["word"], inner["share"] * links["share"])
        components.append(component._replace(links=direct))
    return components


def _fit_weights(probabilities: F64) -> list[float]:
    """EM: a model's weight is its mean share of the held-out tokens' probabilities."""
    probabilities = probabilities[:, probabilities.any(axis=0)]
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(MOST_EM_ITERATIONS if probabilities.size else 0):
        probabilities /= weights @ probabilities
        gains = probabilities.mean(axis=1)
        weights *= gains
        # The log of the largest gain bounds what the mean log-likelihood can still improve.
        if gains.max() < 1 + EM_TOLERANCE:
            break
    return [float(weight) for weight in weights / weights.sum()]
