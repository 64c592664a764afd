"""A whole model, from a table to a file and from a file to the scorer."""

import json
from dataclasses import dataclass, replace
from typing import BinaryIO

from _ngram_core.query.ngram_scorer import NgramScorer
from _ngram_core.store.vocabulary import Vocabulary
from ngram_fast.job import Job
from ngram_fast.store.container import Container, ContainerWriter, Json
from ngram_fast.store.index import open_index, write_index
from ngram_fast.store.trie import TrieBuilder, open_trie
from ngram_fast.store.vocabulary import (
    open_vocabulary,
    write_hashed_vocabulary,
    write_marisa_vocabulary,
)
from ngram_fast.table.table import Table

STORAGES = ("both", "trie", "index")


def write_model(file: BinaryIO, table: Table, tokenizer: Json, storage: str, job: Job) -> None:
    """Uses the table up: its levels are freed as they are written."""
    model: Json = {
        "kind": "ngram",
        "rule": "backoff" if table.is_backoff else "counting",
        "smoothing": table.smoothing,
        "ngrams": [len(level) for level in table.levels],
        "sentences": table.sentences,
        "tokens": table.tokens,
        "complete_counts": True,
    }
    table.levels[:] = [replace(level, suffixes=level.suffixes[:0].copy()) for level in table.levels]
    writer = ContainerWriter(file, json.dumps(model))
    write_vocabulary = write_marisa_vocabulary if storage == "trie" else write_hashed_vocabulary
    trie = None if storage == "index" else TrieBuilder(table.levels, alone=storage == "trie")
    with job.beside(trie.steps(job) if trie else ()):
        model["vocabulary"] = write_vocabulary(writer, table.spellings)
        if storage != "trie":
            model["index"] = write_index(writer, table.levels, job)
    if trie:
        model["trie"] = trie.write(writer)
    writer.finish({"tokenizer": tokenizer, "model": model})


@dataclass(frozen=True)
class OpenModel:
    vocabulary: Vocabulary
    scorer: NgramScorer
    # A scorer whose stored values are the raw counts, if the file has them.
    counter: NgramScorer | None


def open_model(container: Container) -> OpenModel:
    model = container.header["model"]
    vocabulary = open_vocabulary(container, model["vocabulary"])
    order, size = len(model["ngrams"]), len(vocabulary)
    index = open_index(container, model["index"], size) if "index" in model else None
    trie = open_trie(container, model["trie"], size, counts=True) if "trie" in model else None
    if model["rule"] == "counting":
        scorer = NgramScorer(order, size, index, trie, (model["smoothing"]["k"], model["tokens"]))
        return OpenModel(vocabulary, scorer, scorer)
    counter = NgramScorer(order, size, None, trie, (0, model["tokens"])) if trie else None
    if index is None:
        trie = open_trie(container, model["trie"], size, counts=False)
    return OpenModel(vocabulary, NgramScorer(order, size, index, trie, None), counter)
