"""What `Model`'s methods do to make other files and models. Scoring never imports it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ngram_fast.estimation import Estimation, counts_to_add_to, lower_order
from ngram_fast.formats.writers import write_arpa, write_counts
from ngram_fast.job import Job
from ngram_fast.store.container import Container, Written
from ngram_fast.store.layout import has_counts
from ngram_fast.store.ngram_file import read_table
from ngram_fast.store.output_kinds import OutputKind
from ngram_fast.store.target import (
    Target,
    names_arpa,
    refuse_model_name,
    write_container,
    writing_text,
)
from ngram_fast.table.counting import count_ngrams
from ngram_fast.table.merging import merge_counts
from ngram_fast.table.pruning import prune
from ngram_fast.table.table import Table
from ngram_fast.text.corpus import read_corpus
from ngram_fast.text.sources import FilePath, Reader, Source, refuse_same
from ngram_fast.text.word_choice import WordChoice


@dataclass(frozen=True)
class Reworking:
    container: Container
    own_path: str | None
    own_storage: str
    output: FilePath | None
    job: Job

    def save(self, path: FilePath) -> bool:
        """Return whether the path now holds the model file, as against ARPA."""
        if names_arpa(path):
            self.to_arpa(path)
            return False

        write_container(path, lambda file: file.writelines(self.container.verified_pieces()))
        return True

    def to_arpa(self, path: FilePath) -> None:
        refuse_same(path, self.own_path)
        with writing_text(path, OutputKind.MODEL, self.job) as out:
            write_arpa(
                out, read_table(self.container, self.job, counts=False, scores=True), self.job
            )

    def to_counts(self, path: FilePath) -> None:
        refuse_model_name(path)
        with writing_text(path, OutputKind.COUNTS, self.job) as out:
            write_counts(out, self._counts(), self.job)

    def resmooth(
        self,
        target: Target,
        smoothing: str | None,
        order: int | None,
        cutoffs: Iterable[int] | None,
        reader: Reader,
        settings: dict[str, Any],
    ) -> Written:
        def make() -> Table:
            table = lower_order(self._counts(), order)
            return Estimation.like(table, smoothing, cutoffs, settings, reader).apply(
                table, self.job
            )

        return target.write(make, self.job)

    def extend(self, target: Target, source: Source, reader: Reader) -> Written:
        job = self.job

        def make() -> Table:
            old = counts_to_add_to(self.container, job)
            corpus = read_corpus(source, reader, old.tokenizer, WordChoice(), job)
            merged = merge_counts([old, count_ngrams(corpus, old.order, job)], job)
            return Estimation.like(old, None, None, {}, reader).apply(merged, job)

        return target.write(make, job)

    def prune(self, target: Target, threshold: float | None, size: int | None) -> Written:
        return target.write(lambda: prune(self._everything(), threshold, size, self.job), self.job)

    def convert(self, target: Target) -> Written:
        return target.write(self._everything, self.job)

    def target(self, storage: str | None, quantize: int | None) -> Target:
        refuse_same(self.output, self.own_path)
        return Target(self.output, storage or self.own_storage, quantize)

    def _counts(self) -> Table:
        return read_table(self.container, self.job, counts=True, scores=False)

    def _everything(self) -> Table:
        counts = has_counts(self.container.header["model"])
        return read_table(self.container, self.job, counts=counts, scores=True)
