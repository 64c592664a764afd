"""Writing and reading back the trie (trie_codes.pxd)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import cast

import numpy as np
from xxhash import xxh3_64_intdigest

from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import damaged
from _ngram_core.runtime.job import Job, slices
from _ngram_core.store.container import Container, ContainerWriter
from _ngram_core.store.header import ColumnName, ColumnRecord, TrieRecord
from _ngram_core.store.marisa_pool import Build, marisa_builder
from _ngram_core.store.stores import open_trie
from _ngram_core.store.trie_builder import Shard, ShardCutter
from _ngram_core.store.trie_column import gamma_column, packed_column
from _ngram_core.table.assembly import linked
from _ngram_core.table.coding import dictionary_encode
from _ngram_core.table.columns import computed
from _ngram_core.table.table import COLUMNS, Level

KEYS_PER_SHARD = 1 << 17
# Fewer are built sooner than a process starts.
KEYS_PER_PROCESS = 1 << 18
MOST_CODES = 1 << 16
# A context with so large a subtree lists its successors. That takes room, but speeds `predict`.
DIRECTORY_FROM, DIRECTORY_FROM_ALONE = 128, 16384


@dataclass(frozen=True)
class Column:
    """One array for each order, and how a shard stores it: `bits` wide, or as gamma codes if 0."""

    name: str
    bits: int
    arrays: list[AnyArray | None]
    codebooks: list[AnyArray] | None = None

    @classmethod
    def of(cls, name: str, levels: list[Level], job: Job) -> "Column":
        """Floats become codes, commonest first, if every order has few enough different ones."""
        arrays = [level.columns.get(name) for level in levels]
        if name in ("counts", "totals"):
            return cls(name, 0, arrays)
        codes: list[AnyArray | None] = []
        codebooks, gamma_bits = [], 0.0
        for values in arrays:
            coded = dictionary_encode(
                np.zeros(1, np.float32) if values is None else values, MOST_CODES
            )
            if coded is None:
                return cls(name, 32, arrays)
            own_codes, codebook, uses = _commonest_first(*coded, job)
            gamma_bits += uses @ (2 * np.log2(np.arange(len(uses)) + 1).astype(int) + 1.5)
            codes.append(None if values is None else own_codes)
            codebooks.append(codebook.astype(np.float64))
        bits = max(max(map(len, codebooks)) - 1, 1).bit_length()
        return cls(name, bits if bits * sum(map(len, levels)) < gamma_bits else 0, codes, codebooks)

    def encode(self, shard: Shard) -> bytes:
        numbers = shard.column(self.arrays)
        if self.bits:
            return packed_column(numbers, self.bits)
        return gamma_column(numbers, self.codebooks is None)

    def write(self, writer: ContainerWriter) -> ColumnRecord:
        codebook = starts = None
        if self.codebooks:
            codebook = writer.add("codebook", self.codebooks)
            starts = [0, *accumulate(map(len, self.codebooks[:-1]))]
        name = cast(ColumnName, self.name)
        return ColumnRecord(name=name, bits=self.bits, codebook=codebook, codebook_starts=starts)


def _commonest_first(codes: AnyArray, codebook: AnyArray, job: Job) -> list[AnyArray]:
    """Return the codes, the codebook and each code's uses, numbered anew."""
    uses = np.zeros(len(codebook), np.intp)
    for span in slices(len(codes)):
        uses += np.bincount(codes[span], minlength=len(uses))
    by_use = np.argsort(-uses, kind="stable")
    new_codes = np.argsort(by_use).astype(np.uint16)
    codes = computed(len(codes), np.uint16, lambda span: new_codes[codes[span]], job)
    return [codes, codebook[by_use], uses[by_use]]


def write_trie(
    writer: ContainerWriter, levels: list[Level], names: list[str], job: Job, *, alone: bool
) -> TrieRecord:
    """If the trie is `alone`, without an index, it is kept as small as can be."""
    columns, ngrams = [Column.of(name, levels, job) for name in names], sum(map(len, levels))
    cutter = ShardCutter(
        [level.words for level in levels],
        [level.starts for level in levels],
        directory_from=DIRECTORY_FROM_ALONE if alone else DIRECTORY_FROM,
    )
    table, first_keys = [(0, 0, 0)], []

    def shards(build: Build) -> Iterator[bytes]:
        cut = iter(lambda: cutter.cut(KEYS_PER_SHARD), None)
        for first_key, data in job.stream(lambda shard: _encode(shard, columns, build), cut):
            end, _, keys_end = table[-1]
            table.append((end + len(data), xxh3_64_intdigest(data), keys_end + len(first_key)))
            first_keys.append(first_key)
            job.report("building the trie", min(len(first_keys) * KEYS_PER_SHARD, ngrams), ngrams)
            yield data

    with marisa_builder(min(job.threads, ngrams // KEYS_PER_PROCESS)) as build:
        return TrieRecord(
            columns=[column.write(writer) for column in columns],
            shards=writer.add("shards", shards(build)),
            table=writer.add("shard table", [np.array(table, np.uint64).T.copy()]),
            first_keys=writer.add("first keys", first_keys),
        )


def _encode(shard: Shard, columns: list[Column], build: Build) -> tuple[bytes, bytes]:
    """Return a shard's first key and its bytes."""
    shard.number_keys()
    stride = len(shard) // 64 + 1
    marisa, some_ids = build(*shard.keys(), stride)
    # The columns go by key id. Marisa does not promise its numbering, so ask if it is not ours.
    if some_ids != shard.key_ids[::stride].tolist():
        marisa, all_ids = build(*shard.keys(), 1)
        shard.key_ids = np.array(all_ids, np.uint32)
    pieces = [marisa, *(column.encode(shard) for column in columns)]
    pieces = [piece + bytes(-len(piece) % 8) for piece in pieces]
    return shard.first_key, b"".join([struct.pack(f"<{len(pieces)}Q", *map(len, pieces)), *pieces])


def read_trie(
    container: Container, record: TrieRecord, sizes: list[int], names: list[str], job: Job
) -> list[Level]:
    """Return the n-grams with these columns."""
    trie = open_trie(container, record, sizes[0], names)
    dtypes = [np.uint32, *(COLUMNS[name][0] for name in names)]
    arrays = [[np.empty(size, dtype) for dtype in dtypes] for size in sizes]
    starts = [np.empty(size + 1, np.uint32) for size in sizes[:-1]]
    for level_starts, total in zip(starts, sizes[1:], strict=True):
        level_starts[-1] = total
    done = [0] * (len(sizes) + 1)
    for number in range(trie.shard_count):
        job.report("reading the trie", number, trie.shard_count)
        orders, *columns = trie.entries(number)
        for n in range(len(sizes)):
            rows = np.flatnonzero(orders == n + 1)
            span = slice(done[n], done[n] + len(rows))
            if span.stop > sizes[n]:
                raise damaged(container.name, "its header miscounts the n-grams")
            for array, column in zip(arrays[n], columns, strict=False):
                array[span] = column[rows]
            if n < len(starts):
                # Depth first, a context's rows start after all those that came before it.
                starts[n][span] = done[n + 1] + np.cumsum(orders == n + 2)[rows]
            done[n] = span.stop
    if done[:-1] != sizes:
        raise damaged(container.name, "its header miscounts the n-grams")
    levels = [Level.of_words(sizes[0])]
    for level_starts, (words, *_) in zip(starts, arrays[1:], strict=True):
        levels.append(linked(levels[-1], level_starts, words, job))
    return [
        level.with_columns(**dict(zip(names, columns, strict=True)))
        for level, (_, *columns) in zip(levels, arrays, strict=True)
    ]
