"""From a file's sections to the compiled vocabulary, index and trie."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from _ngram_core.runtime.arrays import F64, U8, U64
from _ngram_core.store import header
from _ngram_core.store.buckets import BucketSection
from _ngram_core.store.compact_vocabulary import CompactVocabulary, pack_vocabulary
from _ngram_core.store.container import Container
from _ngram_core.store.format1 import read_spellings, rebuild_shard
from _ngram_core.store.hashed_vocabulary import HashedVocabulary
from _ngram_core.store.index import Index
from _ngram_core.store.shard_builder import BuiltShard
from _ngram_core.store.trie import Trie
from _ngram_core.store.vocabulary import Vocabulary
from _ngram_core.table.start_logprobs import StartLogprobs, record_type

NO_COUNTS = (
    "this model has no counts: imports, mixtures, class models, quantised tries and "
    "back-off models with only an index keep none"
)


def open_buckets(container: Container, record: header.BucketsRecord) -> BucketSection:
    data = container.unchecked(record.section)
    return BucketSection(data, record.salt, container.file, record.table_sizes)


def open_start_logprobs(container: Container) -> StartLogprobs | None:
    if (start := container.header.start) is None:
        return None
    data = container.snapshot(start.section)
    return StartLogprobs(np.frombuffer(data, record_type(start.order)))


def open_vocabulary(container: Container, record: header.VocabularyRecord) -> Vocabulary:
    if record.layout == "compact":
        packed = container.unchecked(record.section), record.text_bytes, record.checksum
        return CompactVocabulary(record.size, packed, container.file)
    if record.layout == "marisa":
        rebuild = partial(_rebuilt_vocabulary, container, record)
        return CompactVocabulary(record.size, rebuild, container.file)
    table, spellings = record.table, record.spellings
    return HashedVocabulary(
        record.size, open_buckets(container, table), open_buckets(container, spellings)
    )


def open_index(container: Container, records: list[header.LevelRecord], sizes: list[int]) -> Index:
    def open_field(field: header.FieldRecord) -> tuple[int, int, F64 | None]:
        number = field.codebook
        codebook = None if number is None else np.frombuffer(container.checked(number))
        return field.offset, field.width, codebook

    levels = []
    for size, level in zip(sizes, records, strict=True):
        fields = list(map(open_field, level.fields))
        buckets = open_buckets(container, level)
        links = open_buckets(container, level.suffix_links) if level.suffix_links else None
        levels.append((size, buckets, level.capacity, fields[0], fields[-1], links))
    return Index(sizes[0], levels)


def open_trie(
    container: Container, record: header.TrieRecord, sizes: list[int], names: Sequence[str]
) -> Trie:
    """`names` are the columns of an entry's two numbers. With none, it only lists successors."""

    def open_column(name: str) -> tuple[int, bool, F64 | None, list[int] | None]:
        number = [str(column.name) for column in record.columns].index(name)
        column = record.columns[number]
        if column.codebook is None:
            return number, name in header.COUNT_COLUMNS, None, None
        codebook = np.frombuffer(container.checked(column.codebook))
        return number, False, codebook, column.codebook_starts

    try:
        table = np.frombuffer(container.snapshot(record.table), np.uint64).reshape(3, -1)
        rebuild = partial(_rebuilt_shard, container, record, table, len(sizes))
        return Trie(
            order=len(sizes),
            vocabulary_size=sizes[0],
            file=container.file,
            shards=container.unchecked(record.shards),
            table=table,
            first_keys=bytes(container.checked(record.first_keys)),
            column_count=len(record.columns),
            columns=[open_column(names[0]), open_column(names[-1])] if names else [],
            rebuild=rebuild if record.layout == "linked" else None,
        )
    except ValueError as error:
        raise container.header_error(error) from error


def _rebuilt_shard(
    container: Container, record: header.TrieRecord, table: U64, order: int, number: int
) -> BuiltShard:
    ends, checksums, _ = table
    stored = container.unchecked(record.shards)[ends[number] : ends[number + 1]]
    stored = container.file.snapshot(container.check(stored, int(checksums[number + 1])))
    with _reading_format_1(container):
        return rebuild_shard(stored, order, [column.bits or 0 for column in record.columns])


def _rebuilt_vocabulary(
    container: Container, record: header.MarisaVocabularyRecord
) -> tuple[U8, int, int]:
    stored = container.snapshot(record.section)
    with _reading_format_1(container):
        return pack_vocabulary(*read_spellings(stored, record.size, record.id_width))


@contextmanager
def _reading_format_1(container: Container) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError, struct.error) as error:
        raise container.file.damaged(str(error)) from error
