"""Giving each row of a table its perplexity, and filtering by it."""

import base64
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from _ngram_core.query.bulk_scoring import sum_by_row
from _ngram_core.query.perplexity import perplexity
from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime import options
from _ngram_core.text.json_rows import DECODER
from _ngram_core.text.rows import Row, Rows

SEPARATOR = re.compile(r"[:,}][ \t]*")


class Documents(NamedTuple):
    """The JSON objects that are kept, and the number that were read."""

    kept: list[str]
    read: int


@dataclass(frozen=True)
class DocumentScoring:
    """Adds its perplexity to each document, and drops those outside the limits.

    A document is a table's row, and its text has a sentence a line.
    """

    perplexity_field: str = "perplexity"
    unknown_field: str = "unknown_words"
    least: float | None = None
    most: float | None = None

    def __post_init__(self) -> None:
        for limit in self.least, self.most:
            if limit is not None:
                options.number("a limit on perplexity", limit, 0, math.inf)

    @property
    def filters(self) -> bool:
        return self.least is not None or self.most is not None

    def score(self, model: Queryable, rows: Rows) -> Documents:
        model._require_probabilities("perplexity")
        scores = sum_by_row(model._ranking_scores(rows.lines()), rows, eos=True)
        perplexities = perplexity(scores["logprob"], scores["tokens"])
        # A document without words has no perplexity, and so passes no limit.
        perplexities[scores["tokens"] == 1] = math.nan
        results = zip(rows.rows, perplexities.tolist(), scores["unknown"].tolist(), strict=True)
        perplexity_key, unknown_key = map(json.dumps, (self.perplexity_field, self.unknown_field))
        kept = [
            f"{self._opening(row)}, {perplexity_key}: {value if math.isfinite(value) else 'null'}, "
            f"{unknown_key}: {unknown}}}"
            for row, value, unknown in results
            if (self.least is None or value >= self.least)
            and (self.most is None or value <= self.most)
        ]
        return Documents(kept, len(rows.rows))

    def _opening(self, row: Row) -> str:
        """Return the document up to its closing brace. JSON is passed on as it was written."""
        written = row.json or json.dumps(_for_json(row.cells), ensure_ascii=False)
        added = self.perplexity_field, self.unknown_field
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
