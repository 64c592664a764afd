"""Making a class model, which is stored as a mixture of one n-gram model over the classes."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from _ngram_core.formats.class_reader import Member, read_classes
from _ngram_core.query.mixture.kind import CLASS_PREFIX, WORD_PREFIX, LinkedModel, make_links
from _ngram_core.query.mixture.writing import write_mixture
from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.errors import DiscountWarning, InputError, OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import MARKERS
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.output import Output
from _ngram_core.table.clustering import induce_classes
from _ngram_core.table.corpus import Corpus, CorpusOptions
from _ngram_core.table.counting import count_ngrams
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.sources import FilePath
from _ngram_core.text.spellings import Spellings, rank_words
from _ngram_core.text.tokenizer import Tokenizer

# Within its class, a word that never occurs counts this much.
UNSEEN_COUNT = 0.5


def write_class_model(
    file: BinaryIO,
    corpus: Corpus,
    names: list[str],
    order: int,
    estimation: Estimation,
    component: Output,
) -> None:
    """`names` come from `class_names`. The n-gram model passes through `component`, in memory."""
    job = component.job
    of_classes, class_ids = _as_classes(corpus, names)
    with component, warnings.catch_warnings():
        # No class is rare, so the lowest orders' discounts nearly always fall back.
        warnings.simplefilter("ignore", DiscountWarning)
        component.write(estimation.apply(count_ngrams(of_classes, order, job), job))
    model = OpenModel.of(component.open_model().container)
    if not model.scorer.sums_to_one:
        raise OptionError("a class model needs a smoothing whose scores sum to 1")
    counts = np.maximum(corpus.word_counts, UNSEEN_COUNT)
    links = make_links(class_ids, counts / np.bincount(class_ids, counts)[class_ids])
    linked = [LinkedModel(model, 1.0, links)]
    smoothing = Smoothing(name="classes", classes=len(of_classes.spellings) - len(MARKERS))
    write_mixture(file, corpus.spellings, corpus.tokenizer, linked, smoothing)


def given_classes(classes: Mapping[Any, Any] | FilePath, reading: CorpusOptions) -> dict[str, str]:
    if isinstance(classes, Mapping):
        members = [Member("classes", str(word), str(name)) for word, name in classes.items()]
    else:
        members = read_classes(reading.reader.fields(classes), os.fspath(classes))
    normalize = reading.tokenizer.rewrite
    given: dict[str, str] = {}
    for where, written, name in members:
        word = normalize(written).strip(" ") or written
        if word.count(" ") > written.count(" "):
            raise InputError(f"{where}: normalising splits {written!r}, so it can have no class")
        if given.setdefault(word, name) != name:
            raise InputError(f"{where}: {word!r} is in two classes; a word may have only one")
    if not given:
        raise InputError("no classes are given")
    return given


def class_names(
    corpus: Corpus, given: dict[str, str] | int, seed: int | None, job: Job
) -> list[str]:
    """Return the class of each word after the markers."""
    first = len(MARKERS)
    if isinstance(given, dict):
        words = corpus.spellings.words()[first:]
        return [CLASS_PREFIX + given[w] if w in given else WORD_PREFIX + w for w in words]
    if corpus.word_counts.dtype != np.uint32:
        raise InputError("classes are induced from at most 4 billion tokens; use part of the text")
    bigrams = count_ngrams(replace(corpus, ids=corpus.ids.copy()), 2, job)
    numbers = induce_classes(bigrams, given, seed, job)[first:] - first
    return [f"{CLASS_PREFIX}{number}" for number in numbers.tolist()]


def _as_classes(corpus: Corpus, names: list[str]) -> tuple[Corpus, U32]:
    """Return the corpus in classes, and each word's id there."""
    classes = WordCollector()
    ids = Spellings.of([*MARKERS, *names]).ids_in(classes)
    spellings, new_ids = rank_words(classes, np.bincount(ids, corpus.word_counts))
    ids = new_ids[ids]
    counts = np.bincount(ids, corpus.word_counts).astype(corpus.word_counts.dtype)
    return Corpus(spellings, Tokenizer(), ids[corpus.ids], counts), ids
