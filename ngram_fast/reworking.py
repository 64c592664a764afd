"""What `Model`'s methods do to make other files and models. Scoring never imports it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from _ngram_core.formats.writers import write_arpa, write_counts
from _ngram_core.runtime.job import Job
from _ngram_core.smoothing.estimation import Estimation, lower_order
from _ngram_core.store.container import Container, Written
from _ngram_core.store.layout import has_counts
from _ngram_core.store.ngram_file import counts_to_add_to, read_table
from _ngram_core.store.output import (
    Target,
    names_arpa,
    refuse_model_name,
    write_container,
    writing_text,
)
from _ngram_core.store.output_kinds import OutputKind
from _ngram_core.table.counting import count_ngrams
from _ngram_core.table.merging import merge_counts
from _ngram_core.table.pruning import prune
from _ngram_core.table.table import Table
from _ngram_core.text.corpus import read_corpus
from _ngram_core.text.sources import FilePath, Reader, Source, refuse_same
from _ngram_core.text.word_choice import WordChoice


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
