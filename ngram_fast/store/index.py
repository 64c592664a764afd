"""Writing and opening the index (index.pxd)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.errors import InputError
from _ngram_core.store.index import Index
from _ngram_core.store.index_builder import (
    LevelBuilder,
    dictionary_encode,
    frequent_first,
    ngram_hashes,
)
from _ngram_core.table.rows import context_rows
from ngram_fast.job import Job
from ngram_fast.store.container import Container, ContainerWriter, Json
from ngram_fast.store.lines import PAYLOAD_BYTES, fill_tiers, open_lines, side_by_side, write_lines
from ngram_fast.table.table import Level

# N-grams offered to a line, over its lanes. Higher is smaller, but spills more.
LOAD = 0.85
# A larger codebook of back-offs misses the cache, which costs more than the bytes that it saves.
MOST_FLOAT_CODES = 1 << 13
MOST_COUNT_CODES = 1 << 16
KEY_BYTES = 4
MAX_KEY = 2**32 - 1
MAX_NGRAMS_PER_ORDER = 3_000_000_000


@dataclass(frozen=True)
class Field:
    """A column in the narrowest form that loses nothing: codes with a codebook, or floats."""

    data: NDArray[Any] | None
    codebook: NDArray[np.float64] | None

    @classmethod
    def of(cls, values: NDArray[Any] | None) -> "Field":
        if values is None or not len(values):
            return cls(None, np.zeros(1))
        most_codes = MOST_FLOAT_CODES if values.dtype.kind == "f" else MOST_COUNT_CODES
        if coded := dictionary_encode(values, most_codes):
            codes, codebook = coded
            narrow = codes.astype(np.uint8) if len(codebook) <= 256 else codes
            return cls(narrow, codebook.astype(np.float64))
        fits_float32 = values.dtype == np.float32 or values.max() <= 2**24
        return cls(values.astype(np.float32 if fits_float32 else np.float64, copy=False), None)

    @property
    def width(self) -> int:
        return 0 if self.data is None else self.data.itemsize

    def write(self, writer: ContainerWriter, offset: int) -> Json:
        codebook = None if self.codebook is None else writer.add("codebook", [self.codebook])
        return {"offset": offset, "width": self.width, "codebook": codebook}


@dataclass(frozen=True)
class Placed:
    """What the next order needs to know about its contexts."""

    hashes: NDArray[np.uint64]
    slots: NDArray[np.uint32]
    slot_count: int


def write_index(writer: ContainerWriter, levels: list[Level], job: Job) -> list[Json]:
    """Empties `levels` as it goes, so that the memory of each can be freed."""
    vocabulary_size, total, done = len(levels[0]), sum(map(len, levels)), 0
    words = levels[0].words
    specs: list[Json] = []
    placed = Placed(
        ngram_hashes(np.zeros(1, np.uint64), np.zeros_like(words), words), words, vocabulary_size
    )
    while levels:
        job.report("building the index", done, total)
        level = levels.pop(0)
        done += len(level)
        is_backoff = level.logprobs is not None
        value = Field.of(level.logprobs if is_backoff else level.counts)
        weight = Field.of(level.backoffs)
        if specs:
            lanes = PAYLOAD_BYTES // (KEY_BYTES + value.width + weight.width)
            lines, placed = _write_ngrams(
                writer, level, value, weight, lanes, placed, vocabulary_size, bool(levels)
            )
        else:
            lanes = 1 << (PAYLOAD_BYTES // (value.width + weight.width)).bit_length() - 1
            columns = [field.data for field in (value, weight) if field.data is not None]
            lines = write_lines(writer, "unigrams", [side_by_side(columns, lanes)])
        offset = KEY_BYTES * lanes if specs else 0
        spec = {**lines, "lanes": lanes, "value": value.write(writer, offset)}
        # A context's count is also the number of times that anything follows it.
        spec["weight"] = (
            weight.write(writer, offset + lanes * value.width) if is_backoff else spec["value"]
        )
        specs.append(spec)
    job.report("building the index", total, total)
    return specs


def _write_ngrams(
    writer: ContainerWriter,
    level: Level,
    value: Field,
    weight: Field,
    lanes: int,
    context: Placed,
    vocabulary_size: int,
    has_next: bool,
) -> tuple[Json, Placed]:
    if len(level) > MAX_NGRAMS_PER_ORDER:
        raise InputError(f"one order has more than the limit of {MAX_NGRAMS_PER_ORDER:,} n-grams")
    contexts = context_rows(level.starts)
    slots = np.empty(len(level) if has_next else 0, np.uint32)
    builder = LevelBuilder(
        contexts=contexts,
        words=level.words,
        context_hashes=context.hashes,
        context_slots=context.slots,
        context_slot_count=context.slot_count,
        lanes=lanes,
        values=value.data,
        weights=weight.data,
        slots=slots if has_next else None,
    )
    tiers = fill_tiers(
        frequent_first(level.counts, len(level)),
        builder.place,
        lanes=lanes,
        load=LOAD,
        least_lines=_least_lines(vocabulary_size, context.slot_count) if len(level) else 1,
    )
    lines = write_lines(writer, "n-grams", tiers)
    hashes = ngram_hashes(context.hashes, contexts, level.words[: len(slots)])
    return lines, Placed(hashes, slots, lanes * sum(lines["tiers"]))


def _least_lines(vocabulary_size: int, context_slots: int) -> int:
    """A key holds the bits of the word that its line does not imply, and must fit 32 bits."""
    bits = 0
    while (((vocabulary_size - 1) >> bits) + 1) * context_slots > MAX_KEY:
        bits += 1
    return 1 << bits


def open_index(container: Container, specs: list[Json], vocabulary_size: int) -> Index:
    def field(spec: Json) -> tuple[int, int, NDArray[np.float64] | None]:
        number = spec["codebook"]
        codebook = None if number is None else np.frombuffer(container.checked(number))
        return spec["offset"], spec["width"], codebook

    levels = [
        (open_lines(container, spec), spec["lanes"], field(spec["value"]), field(spec["weight"]))
        for spec in specs
    ]
    return Index(vocabulary_size, levels)
