"""Class-based models: P(w|h) = P(class(w) | classes(h)) * P(w | class(w))."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from _ngram_core.query.mixture.class_model import class_names, given_classes, write_class_model
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, Progress
from _ngram_core.runtime.words import MAX_ORDER
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.output import Output, names_arpa
from _ngram_core.table.clustering import MAX_CLASSES
from _ngram_core.table.corpus import CorpusOptions, read_corpus
from _ngram_core.text.sources import FilePath, Source
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.word_choice import WordList
from ngram_fast.model import Model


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
    """Train an n-gram model over classes of words. It is at its best mixed with a word model.

    A word's probability is that of its class after the context's classes, times the word's share
    of its class. The model has no counts and no ARPA form.

    Parameters
    ----------
    source : path or file or iterable
        The text: files, sentences or a table, as in `train`.
    order : int
        The length of the longest n-gram of classes.
    classes : int or mapping or path
        How many classes to induce from the text, up to 8,192; or a mapping from words to classes;
        or a class file from mkcls, Brown clustering or SRILM. A word without a class stands for
        itself.
    smoothing : str
        Any of the smoothings of `train` but "stupid-backoff".
    storage : str
        "both", "index" or "trie", as in `train`.
    output : path, optional
        The model file to write, from which the model is then mapped.
    seed : int, optional
        Each seed induces other classes. The same seed, or none, always gives the same ones.
    unit : str
        What a string is split into: "word", "char" or "integer", as in `train`.
    normalize : str or list of str, optional
        How the text and every query are rewritten, as in `train`.
    vocabulary : list of str or path or file, optional
        The only words to know, as in `train`.
    min_count : int
        Words that occur less often than this count as `<unk>`.
    max_vocabulary : int, optional
        Know only this many of the commonest words.
    encoding : str
        The encoding of the files, as in `train`.
    text_field : str or None
        The column that holds a table's text, as in `train`.
    threads : int, optional
        How many threads to use, as in `train`.
    progress : callable, optional
        A function that is told how far the work is, as in `train`.
    memory : int or str, optional
        The most memory to use, as in `train`.
    temp_dir : path, optional
        The folder for what does not fit in memory, as in `train`.
    **settings
        The smoothing's own options, as in `train`, except `tune_on`.

    Returns
    -------
    Model
        The class model. Its `classes` method gives each word's class.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> animals = {"cat": "animal", "dog": "animal"}
    >>> model = ng.train_classes(["the cat sat", "a dog ran"], 2, classes=animals)
    >>> model.score("the dog sat") == model.score("the cat sat")
    True
    """
    order = options.integer("order", order, 1, MAX_ORDER)
    seed = None if seed is None else options.integer("seed", seed, 0)
    # The name only spares a wait. Once there is a model, its scorer is asked.
    if smoothing == "stupid-backoff" or settings.get("tune_on") is not None or names_arpa(output):
        raise OptionError("a class model takes neither stupid-backoff nor tune_on, and has no ARPA")
    job = Job.of(threads, progress, memory, temp_dir, output)
    component = Output(None, job, storage)
    reading = CorpusOptions.of(
        job, output, unit, normalize, vocabulary, min_count, max_vocabulary, encoding, text_field
    )
    estimation = Estimation.of(smoothing, None, settings, reading.reader)
    given: dict[str, str] | int
    if isinstance(classes, str | os.PathLike | Mapping):
        given = given_classes(classes, reading)
        if vocabulary is None:
            reading = replace(reading, choice=replace(reading.choice, listed=Spellings.of(given)))
    else:
        given = options.integer("classes", classes, 1, MAX_CLASSES)
    with Output(output, job) as out:
        corpus = read_corpus(source, reading, job)
        names = class_names(corpus, given, seed, job)
        write_class_model(out.file, corpus, names, order, estimation, component)
    return Model(out.open_model())
