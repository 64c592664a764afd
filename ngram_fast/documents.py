"""Giving each document in JSON Lines its perplexity, and filtering by it."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from _ngram_core.base.arrays import F64
from _ngram_core.base.errors import InputError
from _ngram_core.text.newlines import count_lines
from ngram_fast import options
from ngram_fast.queries import Queries
from ngram_fast.text.files import with_newlines
from ngram_fast.text.sources import Reader, Source

# Numbers are only passed on, and Python refuses integers of thousands of digits.
DECODER = json.JSONDecoder(parse_int=float)
SEPARATOR = re.compile(r"[:,}][ \t]*")


@dataclass(frozen=True)
class DocumentScoring:
    """A document's text has a sentence a line. All else in it is passed on as it is written."""

    text_field: str = "text"
    perplexity_field: str = "perplexity"
    least: float | None = None
    most: float | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for limit in self.least, self.most:
            if limit is not None:
                options.number("a limit on perplexity", limit, 0, math.inf)

    def run(self, model: Queries, source: Source, threads: int | None) -> Iterator[list[str]]:
        """Yield the lines that are kept, a run at a time."""
        model._require_probabilities("perplexity")
        return model._job(threads).stream(lambda b: self._score(model, *b), self._blocks(source))

    def _blocks(self, source: Source) -> Iterator[tuple[bytes, str, int]]:
        for blocks, name in Reader(self.encoding).files(source):
            first_line = 1
            for block in blocks:
                yield block, name, first_line
                first_line += count_lines(block)

    def _score(self, model: Queries, block: bytes, name: str, first_line: int) -> list[str]:
        openings, texts = [], []
        for number, written in enumerate(block.decode().split("\n"), first_line):
            if line := written.strip("\ufeff \t"):
                try:
                    opening, text = self._parse(line)
                except (ValueError, RecursionError) as error:
                    raise InputError(f"{name}, line {number}: {error}") from None
                openings.append(opening)
                texts.append(with_newlines(text.encode(errors="replace"), False) + b"\n")
        key = json.dumps(self.perplexity_field)
        return [
            f"{opening}, {key}: {value if math.isfinite(value) else 'null'}}}"
            for opening, value in zip(openings, _perplexities(model, texts).tolist(), strict=True)
            if (self.least is None or value >= self.least)
            and (self.most is None or value <= self.most)
        ]

    def _parse(self, line: str) -> tuple[str, str]:
        """Return the document up to its closing brace, and its text."""
        try:
            document = DECODER.decode(line)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"this is not one JSON object ({error.msg}, column {error.colno})"
            ) from None
        if not isinstance(document, dict) or not isinstance(document.get(self.text_field), str):
            raise ValueError(
                f"the document has no string {self.text_field!r}; name its field with --text-field"
            )
        if self.perplexity_field in document:
            kept = (member for key, member in _members(line) if key != self.perplexity_field)
            line = "{" + ", ".join(kept) + "}"
        return line[:-1], document[self.text_field]


def _members(line: str) -> Iterator[tuple[str, str]]:
    """Yield each key of a valid object that has some, and the member as it is written."""
    at = line.index('"')
    while at < len(line):
        key, end = DECODER.raw_decode(line, at)
        _, end = DECODER.raw_decode(line, next(SEPARATOR.finditer(line, end)).end())
        yield key, line[at:end]
        at = next(SEPARATOR.finditer(line, end)).end()


def _perplexities(model: Queries, texts: list[bytes]) -> F64:
    """NaN for a text without words."""
    if not texts:
        return np.zeros(0)
    scores = model._score_block(b"".join(texts), True, True, False)
    firsts = np.cumsum([0, *(text.count(b"\n") for text in texts[:-1])])
    logprobs, tokens = (
        np.add.reduceat(np.where(scores["tokens"] > 1, scores[field], 0), firsts)
        for field in ("logprob", "tokens")
    )
    with np.errstate(all="ignore"):
        return np.asarray(10 ** (-logprobs / tokens))
