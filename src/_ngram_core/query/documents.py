"""Giving each document of a source the figures by which it is filtered."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from _ngram_core.query.bulk_scoring import sum_by_row
from _ngram_core.query.moore_lewis import MooreLewis
from _ngram_core.query.perplexity import perplexity
from _ngram_core.query.piece_fitting import fitted_splitter
from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, thread_count
from _ngram_core.text.files import short_lines, whole_lines
from _ngram_core.text.pieces import PieceSplitter
from _ngram_core.text.rows import Row, Rows, in_blocks, plain_newlines
from _ngram_core.text.sources import FilePath, Reader, Source

FIELDS = [("logprob", "f8"), ("tokens", "i8"), ("unknown", "i8"), ("perplexity", "f8")]
DIFFERENCE = "cross_entropy_difference"


class Lines(Rows):
    """Lines of plain text, each of which is a document."""


@dataclass(frozen=True)
class DocumentScorer:
    """A model, with what splits raw text for it and what compares it with a general model."""

    model: Queryable
    splitter: PieceSplitter | None = None
    moore_lewis: MooreLewis | None = None

    @classmethod
    def of(
        cls, model: Queryable, general_model: Queryable | None, splitter: PieceSplitter | None
    ) -> "DocumentScorer":
        models, moore_lewis = {"the model": model._parts()}, None
        if general_model is not None:
            models["the general model"] = general_model._parts()
            moore_lewis = MooreLewis.of(model, general_model)
        splitter = splitter and fitted_splitter(splitter, models)
        return cls(model, splitter, moore_lewis)

    @property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype([*FIELDS, (DIFFERENCE, "f8")] if self.moore_lewis else FIELDS)

    def score(self, rows: Rows) -> AnyArray:
        """Return a record for each row. Each line of its text that has a word is a sentence."""
        self.model._require_probabilities("perplexity")
        rows = self.splitter.split(rows) if self.splitter else rows
        lines = rows.lines()
        totals = sum_by_row(self.model._ranking_scores(lines), rows, eos=True)
        scores = np.empty(len(totals), self.dtype)
        for field in "logprob", "tokens", "unknown":
            scores[field] = totals[field]
        # A document without words has no perplexity, and so passes no limit.
        has_words = totals["tokens"] > 1
        perplexities = perplexity(totals["logprob"], totals["tokens"])
        scores["perplexity"] = np.where(has_words, perplexities, math.nan)
        if self.moore_lewis:
            scores[DIFFERENCE] = self.moore_lewis.differences(lines, totals["tokens"] * has_words)
        return scores


def load_splitter(
    sentencepiece: FilePath | None, normalize: str | Iterable[str] | None
) -> PieceSplitter | None:
    if sentencepiece is None and normalize is not None:
        raise OptionError(
            "normalize prepares text for SentencePiece, so give sentencepiece= (--sentencepiece) "
            "too; a model of words applies the normalisation that it was trained or loaded with"
        )
    return None if sentencepiece is None else PieceSplitter.load(sentencepiece, normalize)


def score_source(
    reader: Reader, scorer: DocumentScorer, source: Source, threads: int | None
) -> Iterator[AnyArray]:
    return Job(thread_count(threads)).stream(scorer.score, read_documents(reader, source))


def read_documents(reader: Reader, source: Source) -> Iterator[Rows]:
    """A document is a table's row, a line of a plain file, or a string of a list."""
    reader = replace(reader, regroup=lambda text, name: whole_lines(short_lines(text, name)))
    for block in reader.blocks_and_rows(source):
        if isinstance(block, Rows):
            yield block
        elif isinstance(block, bytes):
            yield Lines([Row(line, {}) for line in block.decode().split("\n")[:-1]])
        else:
            yield from in_blocks(map(_as_row, block))


def _as_row(document: object) -> Row:
    # Pandas marks a missing string with NaN, also in the list that a column gives.
    if document is None or (isinstance(document, float) and math.isnan(document)):
        return Row("", {})
    if not isinstance(document, str):
        raise TypeError(f"a document is a string, not {type(document).__name__}")
    return Row(plain_newlines(document), {})
