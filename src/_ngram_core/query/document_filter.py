"""Dropping the documents whose figures are outside some limits, and printing the rest."""

import base64
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from _ngram_core.query.bulk_scoring import LineScoring
from _ngram_core.query.documents import DIFFERENCE, DocumentScorer, Lines, read_documents
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job, thread_count
from _ngram_core.text.json_rows import DECODER
from _ngram_core.text.rows import Row, Rows
from _ngram_core.text.sources import Source

SEPARATOR = re.compile(r"[:,}][ \t]*")


class Kept(NamedTuple):
    """The lines to print for some documents, and how many documents were read."""

    lines: list[str]
    read: int
    is_table: bool


@dataclass(frozen=True)
class Limits:
    """The figures that a document must have to be kept. Each limit is included."""

    min_perplexity: float | None = None
    max_perplexity: float | None = None
    max_difference: float | None = None

    def __post_init__(self) -> None:
        for limit in self.min_perplexity, self.max_perplexity:
            if limit is not None:
                options.number("a limit on perplexity", limit, 0, math.inf)
        if self.max_perplexity is not None and (self.min_perplexity or 0) > self.max_perplexity:
            raise OptionError("--min-perplexity is above --max-perplexity, so nothing could pass")
        if self.max_difference is not None:
            options.number("a limit on the difference", self.max_difference, -math.inf, math.inf)

    def __bool__(self) -> bool:
        return self != Limits()

    def passed_by(self, scores: AnyArray) -> AnyArray:
        passes = np.ones(len(scores), bool)
        if self.min_perplexity is not None:
            passes &= scores["perplexity"] >= self.min_perplexity
        if self.max_perplexity is not None:
            passes &= scores["perplexity"] <= self.max_perplexity
        if self.max_difference is not None:
            passes &= scores[DIFFERENCE] <= self.max_difference
        return passes


@dataclass(frozen=True)
class DocumentFilter:
    """Gives a table's rows as JSON with their figures, and plain text's lines or their figures."""

    # How the source is read, and how plain text is scored where its lines are only sentences.
    scoring: LineScoring
    limits: Limits
    # For each figure that is added to a table's rows, the name of its field there.
    fields: dict[str, str]

    def run(self, scorer: DocumentScorer, source: Source, threads: int | None) -> Iterator[Any]:
        """Yield what is `Kept` of each block, or for plain text without limits its scores."""
        task = partial(self._filter, scorer)
        if self.limits or scorer.splitter or scorer.moore_lewis:
            documents = read_documents(self.scoring.reader, source)
            return Job(thread_count(threads)).stream(task, documents)
        return replace(self.scoring, score_rows=task).run(scorer.model, source, threads)

    def _filter(self, scorer: DocumentScorer, rows: Rows) -> Kept | AnyArray:
        scores = scorer.score(rows)
        if isinstance(rows, Lines) and not self.limits:
            return scores
        passes = self.limits.passed_by(scores)
        kept = compress(rows.rows, passes.tolist())
        if isinstance(rows, Lines):
            return Kept([row.text for row in kept], len(scores), is_table=False)
        keys = list(map(json.dumps, self.fields.values()))
        added = (
            "".join(
                f", {key}: {value if math.isfinite(value) else 'null'}"
                for key, value in zip(keys, values, strict=True)
            )
            for values in scores[list(self.fields)][passes].tolist()
        )
        lines = [f"{self._opening(row)}{more}}}" for row, more in zip(kept, added, strict=True)]
        return Kept(lines, len(scores), is_table=True)

    def _opening(self, row: Row) -> str:
        """Return the document up to its closing brace. JSON is passed on as it was written."""
        written = row.json or json.dumps(_for_json(row.cells), ensure_ascii=False)
        added = self.fields.values()
        if row.cells.keys().isdisjoint(added):
            return written[:-1]
        return "{" + ", ".join(member for key, member in _members(written) if key not in added)


def _for_json(value: Any) -> Any:
    """Parquet has dates, decimals, bytes and NaN, and JSON has none of them."""
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str):
        # Half of a surrogate pair cannot be printed.
        return value.encode(errors="replace").decode()
    return value if isinstance(value, int | None) else str(value)


def _members(line: str) -> Iterator[tuple[str, str]]:
    """Yield each key of a valid object that has some, and the member as it is written."""
    at = line.index('"')
    while at < len(line):
        key, end = DECODER.raw_decode(line, at)
        _, end = DECODER.raw_decode(line, next(SEPARATOR.finditer(line, end)).end())
        yield key, line[at:end]
        at = next(SEPARATOR.finditer(line, end)).end()
