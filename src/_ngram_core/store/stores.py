"""From a file's sections to the compiled vocabulary, index and trie."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from _ngram_core.runtime.arrays import F64
from _ngram_core.store import header
from _ngram_core.store.buckets import BucketSection
from _ngram_core.store.container import Container
from _ngram_core.store.hashed_vocabulary import HashedVocabulary
from _ngram_core.store.index import Index
from _ngram_core.store.marisa_vocabulary import MarisaVocabulary
from _ngram_core.store.trie import Trie
from _ngram_core.store.trie_column import Encoding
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
    if record.layout == "marisa":
        return MarisaVocabulary(
            record.size, record.id_width, lambda: container.snapshot(record.section), container.file
        )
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
        levels.append((size, open_buckets(container, level), level.capacity, fields[0], fields[-1]))
    return Index(sizes[0], levels)


def open_trie(
    container: Container, record: header.TrieRecord, vocabulary_size: int, names: Sequence[str]
) -> Trie:
    """`names` are the columns of an entry's two numbers. With none, it only lists successors."""
    table = np.frombuffer(container.snapshot(record.table), np.uint64)
    ends, checksums, key_starts = table.reshape(3, -1)
    shards = container.unchecked(record.shards)
    sizes = struct.Struct(f"<{1 + len(record.columns)}Q")

    def fetch_shard(number: int) -> list[memoryview]:
        data = container.check(shards[ends[number] : ends[number + 1]], int(checksums[number + 1]))
        bounds = accumulate(sizes.unpack_from(data), initial=sizes.size)
        marisa, *columns = (data[start:stop] for start, stop in pairwise(bounds))
        # Marisa follows offsets without checking them, and would crash if they changed under it.
        return [container.file.snapshot(marisa), *columns]

    def encoding(position: int, column: header.ColumnRecord) -> Encoding:
        if column.codebook is None:
            return Encoding(position, column.bits, None, None)
        codebook = np.frombuffer(container.checked(column.codebook))
        starts = np.array(column.codebook_starts, np.uint64)
        return Encoding(position, column.bits, codebook, starts)

    encodings: dict[str, Encoding] = {
        column.name: encoding(position, column)
        for position, column in enumerate(record.columns, 1)
        if column.name in names
    }
    first_keys = bytes(container.checked(record.first_keys))
    first = last = Encoding(0, 0, None, None)
    if names:
        first, last = encodings[names[0]], encodings[names[-1]]
    return Trie(first_keys, key_starts, fetch_shard, first, last, vocabulary_size, container.file)
