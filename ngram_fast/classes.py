"""Class-based models: P(w|h) = P(class(w) | classes(h)) * P(w | class(w))."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from _ngram_core.formats.class_reader import Member, read_classes
from _ngram_core.query.description import CLASS_PREFIX, WORD_PREFIX
from _ngram_core.query.mixture.writing import write_mixture
from _ngram_core.query.scorers import Part, make_links
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.errors import DiscountWarning, InputError, OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import MARKERS, MAX_ORDER
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.output import Target, names_arpa, write_container
from _ngram_core.table.clustering import MAX_CLASSES, induce_classes
from _ngram_core.table.counting import count_ngrams
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.corpus import Corpus
from _ngram_core.text.sources import FilePath, Source
from _ngram_core.text.spellings import Spellings, rank_words
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordList
from ngram_fast.model import Model
from ngram_fast.training import CorpusOptions

# Within its class, a word that never occurs counts this much.
UNSEEN_COUNT = 0.5


def train_classes(
    source: Source,
    order: int = 3,
    classes: int | Mapping[Any, Any] | FilePath = 200,
    smoothing: str = "kneser-ney",
    storage: str = "both",
    output: FilePath | None = None,
    *,
    seed: int | None = None,
    unit: str = "word",
    normalize: str | Iterable[str] | None = None,
    vocabulary: WordList | None = None,
    min_count: int = 1,
    max_vocabulary: int | None = None,
    encoding: str = "utf-8",
    text_field: str | None = "text",
    threads: int | None = None,
    progress: Progress | None = None,
    memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    **settings: Any,
) -> Model:
    """Train an n-gram model over word classes. It is at its best mixed with a word model.

    `classes` is how many to induce, a mapping from words to classes, or a class file from mkcls,
    Brown clustering or SRILM; a word without a class stands for itself. Each `seed` induces others.
    """
    order = options.integer("order", order, 1, MAX_ORDER)
    seed = None if seed is None else options.integer("seed", seed, 0)
    if smoothing == "stupid-backoff" or settings.get("tune_on") is not None or names_arpa(output):
        raise OptionError("a class model takes neither stupid-backoff nor tune_on, and has no ARPA")
    job, target = Job.of(threads, progress, memory, temp_dir, output), Target(None, storage)
    intake = CorpusOptions.of(
        job, output, unit, normalize, vocabulary, min_count, max_vocabulary, encoding, text_field
    )
    estimation = Estimation.of(smoothing, None, settings, intake.reader)
    given: dict[str, str] | int
    if isinstance(classes, str | os.PathLike | Mapping):
        given = _given_classes(classes, intake)
        if vocabulary is None:
            intake = replace(intake, choice=replace(intake.choice, listed=Spellings.of(given)))
    else:
        given = options.integer("classes", classes, 1, MAX_CLASSES)

    def write(file: BinaryIO) -> None:
        corpus = intake.corpus(source, job)
        of_classes, class_ids = _as_classes(corpus, _class_names(corpus, given, seed, job))
        with warnings.catch_warnings():
            # No class is rare, so the lowest orders' discounts nearly always fall back.
            warnings.simplefilter("ignore", DiscountWarning)
            table = estimation.apply(count_ngrams(of_classes, order, job), job)
        counts = np.maximum(corpus.word_counts, UNSEEN_COUNT)
        links = make_links(class_ids, counts / np.bincount(class_ids, counts)[class_ids])
        parts = [Part(target.write(lambda: table, job).container, 1.0, links)]
        description = {"name": "classes", "classes": len(of_classes.spellings) - len(MARKERS)}
        write_mixture(file, corpus.spellings, corpus.tokenizer, parts, description)

    return Model(write_container(output, write, job.memory))


def _given_classes(classes: Mapping[Any, Any] | FilePath, intake: CorpusOptions) -> dict[str, str]:
    if isinstance(classes, Mapping):
        members = [Member("classes", str(word), str(name)) for word, name in classes.items()]
    else:
        members = read_classes(intake.reader.fields(classes), os.fspath(classes))
    normalize = intake.tokenizer.rewrite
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


def _class_names(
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
