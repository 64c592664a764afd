"""From model files back to tables, from which other models and text files are made."""

from collections.abc import Iterable
from typing import Any

from _ngram_core.formats.writers import write_arpa, write_counts
from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.estimation import Estimation, lower_order
from _ngram_core.store.atomic import OutputKind
from _ngram_core.store.container import Container
from _ngram_core.store.ngram_file import counts_to_add_to, has_counts, read_table
from _ngram_core.store.output import refuse_model_name, writing_text
from _ngram_core.table.corpus import CorpusOptions, read_corpus
from _ngram_core.table.counting import count_ngrams
from _ngram_core.table.merging import merge_counts
from _ngram_core.table.table import Table
from _ngram_core.text.sources import FilePath, Reader, Source
from _ngram_core.text.word_choice import WordChoice


def whole_table(container: Container, job: Job) -> Table:
    """Return all that the model holds: what it scores with, and its counts if it has any."""
    return read_table(container, job, counts=has_counts(container), scores=True)


def resmoothed(
    container: Container,
    order: int | None,
    smoothing: str | None,
    cutoffs: Iterable[int] | None,
    settings: dict[str, Any],
    reader: Reader,
    job: Job,
) -> Table:
    table = lower_order(read_table(container, job, counts=True, scores=False), order)
    return Estimation.like(table, smoothing, cutoffs, settings, reader).apply(table, job)


def merged(
    containers: list[Container],
    order: int | None,
    smoothing: str | None,
    cutoffs: Iterable[int] | None,
    settings: dict[str, Any],
    reader: Reader,
    job: Job,
) -> Table:
    tables = [lower_order(counts_to_add_to(container, job), order) for container in containers]
    estimation = Estimation.like(tables[0], smoothing, cutoffs, settings, reader)
    return estimation.apply(merge_counts(tables, job), job)


def extended(container: Container, source: Source, reader: Reader, job: Job) -> Table:
    old = counts_to_add_to(container, job)
    corpus = read_corpus(source, CorpusOptions(reader, old.tokenizer, WordChoice()), job)
    both = merge_counts([old, count_ngrams(corpus, old.order, job)], job)
    return Estimation.like(old, None, None, {}, reader).apply(both, job)


def export_arpa(container: Container, path: FilePath, job: Job) -> None:
    with writing_text(path, OutputKind.MODEL, job) as file:
        write_arpa(file, read_table(container, job, counts=False, scores=True), job)


def export_counts(container: Container, path: FilePath, job: Job) -> None:
    refuse_model_name(path)
    with writing_text(path, OutputKind.COUNTS, job) as file:
        write_counts(file, read_table(container, job, counts=True, scores=False), job)
