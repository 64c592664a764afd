"""Writing, opening and reading back the index (index.pxd)."""

from dataclasses import dataclass

import numpy as np

from _ngram_core.base.arrays import F64, U8, U32, U64, AnyArray
from _ngram_core.store.index import Index
from _ngram_core.store.index_builder import (
    LevelBuilder,
    dictionary_encode,
    frequent_first,
    ngram_hashes,
)
from ngram_fast.job import Job, slices
from ngram_fast.store.container import Container, ContainerWriter, Json
from ngram_fast.store.lines import PAYLOAD_BYTES, fill_tiers, open_lines, side_by_side, write_lines
from ngram_fast.table.assembly import linked, sort_rows
from ngram_fast.table.table import COLUMNS, Level

# N-grams offered to a line, over its lanes. Higher is smaller, but spills more.
LOAD = 0.85
# A larger codebook of back-offs misses the cache, which costs more than the bytes that it saves.
MOST_FLOAT_CODES = 1 << 13
MOST_CODES = 1 << 16
KEY_BYTES = 4
MAX_KEY = 2**32 - 1


@dataclass(frozen=True)
class Field:
    """A column in the narrowest form that loses nothing: codes with a codebook, or floats."""

    data: AnyArray | None
    codebook: F64 | None

    @classmethod
    def of(cls, values: AnyArray | None, most_codes: int) -> "Field":
        if values is None or not len(values):
            return cls(None, np.zeros(1))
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

    hashes: U64
    slots: U32
    slot_count: int

    @classmethod
    def of_words(cls, words: U32) -> "Placed":
        hashes = ngram_hashes(np.zeros(1, np.uint64), np.zeros_like(words), words)
        return cls(hashes, words, len(words))


def write_index(
    writer: ContainerWriter, levels: list[Level], names: tuple[str, str], quantized: bool, job: Job
) -> list[Json]:
    """`names` are the columns of values and weights. Empties `levels`, freeing each in turn."""
    vocabulary_size, total, done = len(levels[0]), sum(map(len, levels)), 0
    most_codes = MOST_FLOAT_CODES if names[0] == "logprobs" and not quantized else MOST_CODES
    one_column = names[0] == names[1]
    placed = Placed.of_words(levels[0].words)
    specs: list[Json] = []
    while levels:
        job.report("building the index", done, total)
        level = levels.pop(0)
        done += len(level)
        value = Field.of(level.columns[names[0]], most_codes)
        weight = Field.of(None if one_column else level.columns.get(names[1]), most_codes)
        if specs:
            lanes = PAYLOAD_BYTES // (KEY_BYTES + value.width + weight.width)
            lines, placed = _write_ngrams(
                writer, level, value, weight, lanes, placed, vocabulary_size, bool(levels), job
            )
        else:
            lanes = 1 << (PAYLOAD_BYTES // (value.width + weight.width)).bit_length() - 1
            columns = [field.data for field in (value, weight) if field.data is not None]
            lines = write_lines(writer, "unigrams", [side_by_side(columns, lanes)])
        offset = KEY_BYTES * lanes if specs else 0
        spec = {**lines, "lanes": lanes, "value": value.write(writer, offset)}
        offset += lanes * value.width
        spec["weight"] = spec["value"] if one_column else weight.write(writer, offset)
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
    job: Job,
) -> tuple[Json, Placed]:
    contexts = level.contexts()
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

    def place(pending: U32, spilled: U8, lines: U8, number: int, first_line: int) -> None:
        # Each thread reads every row, so more than a few gain nothing.
        share = max(len(lines) // min(job.threads, 4) + 1, 1 << 15)
        job.run(
            lambda span: builder.place(
                pending, spilled, lines, number, first_line, span.start, span.stop
            ),
            slices(len(lines), share),
        )

    tiers = fill_tiers(
        frequent_first(level.columns.get("counts"), len(level)),
        place,
        lanes=lanes,
        load=LOAD,
        least_lines=_least_lines(vocabulary_size, context.slot_count) if len(level) else 1,
    )
    lines = write_lines(writer, "n-grams", tiers, job)
    hashes = ngram_hashes(context.hashes, contexts, level.words[: len(slots)])
    return lines, Placed(hashes, slots, lanes * sum(lines["tiers"]))


def _least_lines(vocabulary_size: int, context_slots: int) -> int:
    """A key holds the bits of the word that its line does not imply, and must fit 32 bits."""
    bits = 0
    while (((vocabulary_size - 1) >> bits) + 1) * context_slots > MAX_KEY:
        bits += 1
    return 1 << bits


def open_index(container: Container, specs: list[Json], sizes: list[int]) -> Index:
    def field(spec: Json) -> tuple[int, int, F64 | None]:
        number = spec["codebook"]
        codebook = None if number is None else np.frombuffer(container.checked(number))
        return spec["offset"], spec["width"], codebook

    levels = []
    for size, spec in zip(sizes, specs, strict=True):
        value = field(spec["value"])
        weight = value if spec["weight"] == spec["value"] else field(spec["weight"])
        levels.append((size, open_lines(container, spec), spec["lanes"], value, weight))
    return Index(sizes[0], levels)


def read_index(
    container: Container, specs: list[Json], sizes: list[int], names: list[str], job: Job
) -> list[Level]:
    """Return the n-grams, with their values and weights in the columns that `names` gives."""

    def columns(arrays: list[AnyArray], rows: U32) -> dict[str, AnyArray]:
        named = zip(names, arrays, strict=False)
        return {name: array.astype(COLUMNS[name][0])[rows] for name, array in named}

    index = open_index(container, specs, sizes)
    level = Level.of_words(sizes[0])
    levels = [level.with_columns(**columns(list(index.unigrams(sizes[0])), level.words))]
    row_by_slot, hashes = level.words, Placed.of_words(level.words).hashes
    for n, (spec, size) in enumerate(zip(specs[1:], sizes[1:], strict=True), 2):
        job.report("reading the index", n - 2, len(sizes) - 1)
        slots, contexts, words, *values = index.entries(n, size, row_by_slot, hashes)
        starts, words, sources = sort_rows(contexts, words, len(levels[-1]), job)
        level = linked(levels[-1], starts, words, job)
        levels.append(level.with_columns(**columns(values, sources)))
        row_by_slot = np.zeros(spec["lanes"] * sum(spec["tiers"]), np.uint32)
        row_by_slot[slots[sources]] = np.arange(size, dtype=np.uint32)
        hashes = ngram_hashes(hashes, level.contexts(), words)
    return levels
