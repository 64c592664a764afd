"""Linear interpolation of models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from _ngram_core.query.mixture.writing import write_mixture
from _ngram_core.query.scorers import Part, make_links, mixture_scorer, parts_of
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import F64, AnyArray
from _ngram_core.runtime.errors import OptionError, UnsupportedError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import UNK
from _ngram_core.store.ngram_file import read_table
from _ngram_core.store.output import Target, names_arpa, write_container
from _ngram_core.table.backoff import require_backoff
from _ngram_core.table.blending import blend
from _ngram_core.table.table import Table
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.corpus import HeldOut
from _ngram_core.text.sources import FilePath, Reader, Source
from _ngram_core.text.spellings import Spellings, rank_words
from _ngram_core.text.tokenizer import common_tokenizer
from ngram_fast.model import Model
from ngram_fast.training import checked_models


def mix(
    models: Sequence[Model],
    weights: Sequence[float] | None = None,
    tune_on: Source | None = None,
    *,
    static: bool = False,
    storage: str | None = None,
    output: FilePath | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
) -> Model:
    """Return a weighted sum of models, with `weights` given, fitted to `tune_on`, or equal.

    A word that one model lacks gets an equal share of that model's `<unk>`. With `static`,
    back-off models become one n-gram model, which can be pruned or written as ARPA.
    """
    models = checked_models(models, output)
    for model in models:
        model._require_probabilities("place in a mixture")
    if weights is not None and tune_on is not None:
        raise OptionError("give weights or tune_on, not both")
    if not static and (storage is not None or names_arpa(output)):
        raise OptionError("only a static mixture has a storage of its own or an ARPA form")
    shares = _scaled([1.0] * len(models) if weights is None else weights, len(models))
    job = Job.of(threads, progress, memory, temp_dir, output)
    tokenizer = common_tokenizer([model._tokenizer for model in models])
    # The links, and each model's own unigrams, stay in memory throughout.
    job.memory.hold_vocabulary(max(len(model.vocabulary) for model in models), 0)
    spellings, links = _common_vocabulary(models)
    parts = [_relinked(model, own) for model, own in zip(models, links, strict=True)]

    def fitted() -> list[float]:
        if tune_on is None:
            return shares
        reader = Reader(encoding, output=output, text_field=text_field)
        ids = HeldOut(tune_on, reader).ids(spellings, tokenizer)
        columns = job.stream(lambda own: mixture_scorer(own).probabilities(ids), parts)
        return _fit_weights(np.array(list(columns)))

    def make_static() -> Table:
        if any(model._description["kind"] != "ngram" for model in models):
            raise UnsupportedError("a static mixture takes n-gram models, not classes or mixtures")
        tables = [
            read_table(model._parts().container, job, counts=False, scores=True) for model in models
        ]
        for table in tables:
            require_backoff(table, "make a static mixture with")
        return blend(tables, fitted(), spellings, links, job)

    def write(file: BinaryIO) -> None:
        found = fitted()
        weighted = [
            replace(part, weight=weight * part.weight)
            for weight, own in zip(found, parts, strict=True)
            for part in own
        ]
        write_mixture(file, spellings, tokenizer, weighted, {"name": "mixture", "weights": found})

    if static:
        return Model(Target(output, storage or "both").write(make_static, job))
    return Model(write_container(output, write, job.memory))


def _scaled(weights: Sequence[float], count: int) -> list[float]:
    weights = options.numbers("weights", weights, 0, 1e100)
    if len(weights) != count or not sum(weights):
        raise OptionError(f"weights must be {count} numbers, one for each model, and not all 0")
    return [weight / sum(weights) for weight in weights]


def _common_vocabulary(models: list[Model]) -> tuple[Spellings, list[AnyArray]]:
    """Return all the models' words, and for each model their ids and shares there."""
    words = WordCollector()
    ids = [Spellings.of(model.vocabulary).ids_in(words) for model in models]
    frequencies = np.zeros(len(words))
    for model, own in zip(models, ids, strict=True):
        frequencies[own] += 10 ** model._parts().scorer.unigrams()
    spellings, new_ids = rank_words(words, frequencies)
    links = []
    for own in ids:
        linked = np.full(len(spellings), UNK)
        linked[new_ids[own]] = np.arange(len(own))
        links.append(make_links(linked, np.where(linked == UNK, 1 / np.sum(linked == UNK), 1)))
    return spellings, links


def _relinked(model: Model, links: AnyArray) -> list[Part]:
    """The model's n-gram components, linked straight to the new vocabulary."""
    parts = []
    for part in parts_of(model._parts().container):
        inner = part.links[links["word"]]
        parts.append(
            replace(part, links=make_links(inner["word"], inner["share"] * links["share"]))
        )
    return parts


def _fit_weights(probabilities: F64) -> list[float]:
    """EM: a model's weight is its mean share of the held-out tokens' probabilities."""
    probabilities = probabilities[:, probabilities.any(axis=0)]
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(1000 if probabilities.size else 0):
        probabilities /= weights @ probabilities
        gains = probabilities.mean(axis=1)
        weights *= gains
        # The log of the largest gain bounds what the mean log-likelihood can still improve.
        if gains.max() < 1 + 1e-5:
            break
    return [float(weight) for weight in weights / weights.sum()]
