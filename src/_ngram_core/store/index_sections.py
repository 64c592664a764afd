"""Writing and reading back the index (index.pxd)."""

from dataclasses import dataclass

import numpy as np

from _ngram_core.runtime.arrays import F64, U32, U64, AnyArray
from _ngram_core.runtime.errors import damaged
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.runtime.words import MISSING
from _ngram_core.store import suffix_links
from _ngram_core.store.bucket_sections import side_by_side, write_buckets
from _ngram_core.store.container import Container, ContainerWriter
from _ngram_core.store.header import KEY_BYTES, PAYLOAD_BYTES, FieldRecord, LevelRecord
from _ngram_core.store.index import Index
from _ngram_core.store.index_reader import last_words, read_entries
from _ngram_core.store.placement import Placed, Placement, level_hashes
from _ngram_core.store.stores import open_index
from _ngram_core.table.assembly import linked
from _ngram_core.table.coding import dictionary_encode
from _ngram_core.table.columns import computed, gathered
from _ngram_core.table.sorting import Sorting
from _ngram_core.table.table import COLUMNS, Level

# A larger codebook of back-offs misses the cache, which costs more than the bytes that it saves.
MOST_FLOAT_CODES = 1 << 13
MOST_CODES = 1 << 16
BUCKETS_PER_TASK = 1 << 15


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

    def write(self, writer: ContainerWriter, offset: int) -> FieldRecord:
        codebook = None if self.codebook is None else writer.add("codebook", [self.codebook])
        return FieldRecord(offset=offset, width=self.width, codebook=codebook)


def write_index(
    writer: ContainerWriter,
    levels: list[Level],
    names: tuple[str, str],
    job: Job,
    *,
    quantized: bool,
    with_links: bool,
) -> list[LevelRecord]:
    """`names` are the columns of an entry's two numbers. Empties `levels`, freeing each in turn."""
    vocabulary_size, total, done = len(levels[0]), sum(map(len, levels)), 0
    most_codes = MOST_FLOAT_CODES if names[0] == "logprobs" and not quantized else MOST_CODES
    one_column = names[0] == names[1]
    placed = Placed.of_words(levels[0].words)
    records: list[LevelRecord] = []
    links_below = None
    while levels:
        job.report("building the index", done, total)
        level = levels.pop(0)
        done += len(level)
        value = Field.of(level.columns[names[0]], most_codes)
        other = Field.of(None if one_column else level.columns.get(names[1]), most_codes)
        columns = [field.data for field in (value, other) if field.data is not None]
        entry_bytes = value.width + other.width
        if records:
            capacity = PAYLOAD_BYTES // (KEY_BYTES + entry_bytes)
            placement = Placement(capacity, vocabulary_size, bool(levels) or with_links, job)
            buckets, placed = placement.write(writer, level, columns, placed)
        else:
            capacity = 1 << ((PAYLOAD_BYTES // entry_bytes).bit_length() - 1)
            buckets = write_buckets(writer, "unigrams", [side_by_side(columns, capacity)])
        offset = KEY_BYTES * capacity if records else 0
        first = value.write(writer, offset)
        second = first if one_column else other.write(writer, offset + capacity * value.width)
        links = None
        if links_below is not None:
            links = suffix_links.write_links(writer, placed, level.suffixes, links_below, job)
        record = LevelRecord(
            **vars(buckets),
            capacity=capacity,
            value=first,
            backoff_or_total=second,
            suffix_links=links,
        )
        if with_links and records and levels:
            links_below = suffix_links.links_to(record, placed, job)
        records.append(record)
    job.report("building the index", total, total)
    return records


def read_index(
    container: Container, records: list[LevelRecord], sizes: list[int], names: list[str], job: Job
) -> list[Level]:
    """Return the n-grams, with their entries' numbers in the columns that `names` gives."""
    index, level = open_index(container, records, sizes), Level.of_words(sizes[0])
    unigrams = zip(names, index.unigrams(sizes[0]), strict=False)
    levels = [level.with_columns(**{name: v.astype(COLUMNS[name][0]) for name, v in unigrams})]
    row_by_slot, hashes = level.words, Placed.of_words(level.words).hashes
    for n, (record, size) in enumerate(zip(records[1:], sizes[1:], strict=True), 2):
        job.report("reading the index", n - 2, len(sizes) - 1)
        slots, context_slots, upper_bits, *values = _entries(index, n, record, names, job)
        contexts = gathered(row_by_slot, context_slots, job)
        if len(slots) != size or contexts.max(initial=0) >= max(len(level), 1):
            raise damaged(container.name, "its index lists other n-grams than its header")
        words = _last_words(index, n, slots, gathered(hashes, contexts, job), upper_bits, job)
        sorting = Sorting(contexts, words, len(level), job)
        level = linked(level, sorting.starts, sorting.words, job)
        if level.suffixes.max(initial=0) == MISSING:
            raise damaged(container.name, "its index lacks an n-gram's suffix")
        levels.append(
            level.with_columns(**dict(zip(names, map(sorting.sorted, values), strict=True)))
        )
        if n < len(sizes):
            row_by_slot = np.zeros(record.capacity * sum(record.table_sizes), np.uint32)
            ranks = sorting.ranks()
            for span in slices(size):
                row_by_slot[slots[span]] = ranks[span]
            hashes = level_hashes(level, hashes, job)
    return levels


def _entries(
    index: Index, n: int, record: LevelRecord, names: list[str], job: Job
) -> list[AnyArray]:
    dtypes = [np.uint32] * 3 + [COLUMNS[name][0] for name in names]
    growing = [GrowingColumn(dtype, job.memory) for dtype in dtypes]
    spans = slices(sum(record.table_sizes), BUCKETS_PER_TASK)
    for columns in job.stream(lambda span: read_entries(index, n, span.start, span.stop), spans):
        for own, column in zip(growing, columns, strict=False):
            own.append(column)
    return [own.whole() for own in growing]


def _last_words(index: Index, n: int, slots: U32, hashes: U64, upper_bits: U32, job: Job) -> U32:
    def words(span: slice) -> U32:
        return last_words(index, n, slots[span], hashes[span], upper_bits[span])

    return computed(len(slots), np.uint32, words, job)
