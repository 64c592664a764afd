"""An n-gram model: from a table to a file, and back."""

import json
from dataclasses import replace
from itertools import pairwise
from typing import BinaryIO

from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.store import header, suffix_links
from _ngram_core.store.container import Container, ContainerWriter
from _ngram_core.store.index_sections import read_index, write_index
from _ngram_core.store.stores import NO_COUNTS, open_start_logprobs, open_vocabulary
from _ngram_core.store.trie_sections import read_trie, write_trie
from _ngram_core.store.vocabulary_sections import write_compact_vocabulary, write_hashed_vocabulary
from _ngram_core.table.interpolation import mark_contexts
from _ngram_core.table.smoothed import Rule
from _ngram_core.table.table import Level, Table
from _ngram_core.text.spellings import Spellings


def write_ngram_model(file: BinaryIO, table: Table, storage: str, job: Job) -> None:
    """Uses the table up: its levels are freed as they are written."""
    with_links = storage != "trie" and suffix_links.are_worth_having(table.levels, job)
    if not with_links:
        table.levels[:] = [replace(old, suffixes=old.suffixes[:0].copy()) for old in table.levels]
    summary = header.NgramSummary(
        kind="ngram",
        rule=_prepare(table, job),
        smoothing=table.smoothing,
        ngrams=[len(level) for level in table.levels],
        sentences=table.sentences if table.has_counts else None,
        tokens=table.tokens if table.has_counts else None,
        incomplete=table.incomplete,
    )
    writer = ContainerWriter(file, json.dumps(summary.to_json()))
    columns, trie, index = header.RULE_COLUMNS[summary.rule], None, None
    if storage != "index":
        # Beside an index, the trie holds only what the index does not.
        names = list(columns) if storage == "trie" else []
        names += ["counts"] if table.has_counts else []
        trie = write_trie(writer, table.levels, list(dict.fromkeys(names)), job)
    if storage == "trie":
        words: header.VocabularyRecord = write_compact_vocabulary(writer, table.spellings)
    else:
        words = write_hashed_vocabulary(writer, table.spellings)
        quantized = bool(table.smoothing.quantized)
        index = write_index(
            writer, table.levels, columns, job, quantized=quantized, with_links=with_links
        )
    record = header.NgramRecord(**vars(summary), trie=trie, vocabulary=words, index=index)
    start = None
    if (listed := table.start_logprobs) is not None:
        section = writer.add("start logprobs", [listed.records])
        start = header.StartRecord(section=section, order=listed.order)
    writer.finish(table.tokenizer, record, start)


def _prepare(table: Table, job: Job) -> Rule:
    """Give the levels the back-offs or totals that the scorer expects, and return the rule."""
    levels = table.levels
    pairs = list(pairwise(levels))
    if table.rule in ("backoff", "stupid backoff"):
        tasks = [
            (level.starts[span.start : span.stop + 1], below.backoffs[span])
            for below, level in pairs
            for span in slices(len(below))
        ]
        job.map(lambda task: mark_contexts(*task), tasks)
        return table.rule
    if not table.incomplete or all(below.counts_are_totals(level, job) for below, level in pairs):
        return "counting"
    levels[:-1] = [below.with_columns(totals=level.context_totals(job)) for below, level in pairs]
    return "counting with totals"


def _record_of(container: Container) -> header.NgramRecord | None:
    model = container.header.model
    return header.NgramRecord.from_json(model) if model["kind"] == "ngram" else None


def _kind_of(container: Container) -> str:
    model = container.header.model
    return "class model" if model["smoothing"]["name"] == "classes" else f"{model['kind']} model"


def has_counts(container: Container) -> bool:
    record = _record_of(container)
    return record is not None and record.has_counts


def counts_to_add_to(container: Container, job: Job) -> Table:
    if (record := _record_of(container)) and record.incomplete:
        raise UnsupportedError(
            f"cannot add to this model's counts: {record.incomplete} left them incomplete; "
            "train on all the text at once"
        )
    return read_table(container, job, counts=True, scores=False)


def read_table(container: Container, job: Job, *, counts: bool, scores: bool) -> Table:
    """Read the `counts`, which must be there, or what the model `scores` with, or both."""
    if counts and not has_counts(container):
        raise UnsupportedError(NO_COUNTS)
    if (record := _record_of(container)) is None:
        raise UnsupportedError(
            f"{container.name} is a {_kind_of(container)}, and this takes a plain n-gram model. "
            "To make one from several back-off models, mix them with static=True"
        )
    job.memory.admit_vocabulary(record.ngrams[0])

    def read(names: list[str], in_index: bool) -> list[Level]:
        if in_index and record.index:
            return read_index(container, record.index, record.ngrams, names, job)
        assert record.trie
        return read_trie(container, record.trie, record.ngrams, names, job)

    if scores and not record.scores_from_counts:
        levels = read(list(header.RULE_COLUMNS[record.rule]), True)
        levels[-1] = levels[-1].with_columns(backoffs=None)
        if counts:
            counted = zip(levels, read(["counts"], False), strict=True)
            levels = [level.with_columns(counts=other.counts) for level, other in counted]
    else:
        levels = read(["counts"], record.scores_from_counts)
    spellings = Spellings.of(open_vocabulary(container, record.vocabulary))
    tokenizer, start = container.header.tokenizer, open_start_logprobs(container)
    return Table(
        spellings, tokenizer, levels, record.incomplete, record.smoothing, record.rule, start
    )
