"""An n-gram model: from a table to a file, and back."""

import json
from dataclasses import replace
from itertools import pairwise
from typing import BinaryIO

from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.store.container import Container, ContainerWriter, model_with_counts
from _ngram_core.store.index_sections import read_index, write_index
from _ngram_core.store.layout import RULES, Json
from _ngram_core.store.stores import open_start_logprobs, open_vocabulary
from _ngram_core.store.trie_sections import read_trie, write_trie
from _ngram_core.store.vocabulary_sections import write_hashed_vocabulary, write_marisa_vocabulary
from _ngram_core.table.interpolation import mark_contexts
from _ngram_core.table.table import Level, Table
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer


def write_ngram_model(file: BinaryIO, table: Table, storage: str, job: Job) -> None:
    """Uses the table up: its levels are freed as they are written."""
    rule = _prepare(table, job)
    model: Json = {
        "kind": "ngram",
        "rule": rule,
        "smoothing": table.smoothing,
        "ngrams": [len(level) for level in table.levels],
        "sentences": table.sentences if table.has_counts else None,
        "tokens": table.tokens if table.has_counts else None,
        "incomplete": table.incomplete,
    }
    writer = ContainerWriter(file, json.dumps(model))
    # Beside an index, the trie holds only what the index does not.
    names = ["counts"] if table.has_counts else []
    names += RULES[rule] if storage == "trie" else []
    if storage != "index":
        names = list(dict.fromkeys(names))
        model["trie"] = write_trie(writer, table.levels, names, job, alone=storage == "trie")
    if storage == "trie":
        model["vocabulary"] = write_marisa_vocabulary(writer, table.spellings)
    else:
        model["vocabulary"] = write_hashed_vocabulary(writer, table.spellings)
        quantized = "quantized" in table.smoothing
        model["index"] = write_index(writer, table.levels, RULES[rule], quantized, job)
    header: Json = {"tokenizer": table.tokenizer.record(), "model": model}
    if (start := table.start_logprobs) is not None:
        section = writer.add("start logprobs", [start.records])
        header["start"] = {"section": section, "order": start.order}
    writer.finish(header)


def _prepare(table: Table, job: Job) -> str:
    """Give the levels the weights that the scorer expects, and return the rule."""
    levels = table.levels
    levels[:] = [replace(level, suffixes=level.suffixes[:0].copy()) for level in levels]
    pairs = list(pairwise(levels))
    if table.is_backoff:
        parts = [
            (level.starts[span.start : span.stop + 1], below.backoffs[span])
            for below, level in pairs
            for span in slices(len(below))
        ]
        job.map(lambda part: mark_contexts(*part), parts)
        return "backoff"
    if not table.incomplete or all(below.counts_are_totals(level, job) for below, level in pairs):
        return "counting"
    levels[:-1] = [below.with_columns(totals=level.context_totals(job)) for below, level in pairs]
    return "counting with totals"


def counts_to_add_to(container: Container, job: Job) -> Table:
    if reason := container.header["model"].get("incomplete"):
        raise UnsupportedError(
            f"cannot add to this model's counts: {reason} left them incomplete; "
            "train on all the text at once"
        )
    return read_table(container, job, counts=True, scores=False)


def read_table(container: Container, job: Job, *, counts: bool, scores: bool) -> Table:
    """Read the `counts`, which must be there, or what the model `scores` with, or both."""
    model = model_with_counts(container) if counts else container.header["model"]
    if model["kind"] != "ngram":
        raise UnsupportedError(
            "this takes a plain n-gram model, not a mixture or a class model; back-off n-gram "
            "models mixed with static=True make one"
        )
    sizes, is_backoff = model["ngrams"], model["rule"] == "backoff"

    job.memory.admit_vocabulary(sizes[0])

    def read(names: list[str], in_index: bool) -> list[Level]:
        if in_index and "index" in model:
            return read_index(container, model["index"], sizes, names, job)
        return read_trie(container, model["trie"], sizes, names, job)

    if is_backoff and scores:
        levels = read(list(RULES["backoff"]), True)
        levels[-1] = levels[-1].with_columns(backoffs=None)
        if counts:
            counted = zip(levels, read(["counts"], False), strict=True)
            levels = [level.with_columns(counts=other.counts) for level, other in counted]
    else:
        levels = read(["counts"], not is_backoff)
    spellings = Spellings.of(open_vocabulary(container, model["vocabulary"]))
    tokenizer = Tokenizer.from_record(container.header["tokenizer"])
    smoothing, start = dict(model["smoothing"]), open_start_logprobs(container)
    return Table(spellings, tokenizer, levels, model["incomplete"], smoothing, start)
