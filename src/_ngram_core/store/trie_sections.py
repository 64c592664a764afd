"""Writing and reading back the trie (trie.pxd)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import cast

import numpy as np

from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import damaged
from _ngram_core.runtime.job import Job, slices
from _ngram_core.store.container import Container, ContainerWriter
from _ngram_core.store.header import COUNT_COLUMNS, ColumnName, ColumnRecord, TrieRecord
from _ngram_core.store.marisa_pool import Build, marisa_builder
from _ngram_core.store.shard_builder import ShardBuilder
from _ngram_core.store.shard_cutter import ShardCutter
from _ngram_core.store.stores import open_trie
from _ngram_core.store.trie_listing import shard_entries
from _ngram_core.table.assembly import linked
from _ngram_core.table.coding import dictionary_encode
from _ngram_core.table.columns import computed
from _ngram_core.table.table import COLUMNS, Level

NGRAMS_PER_SHARD = 1 << 16
# Fewer are built sooner than a process starts.
NGRAMS_PER_PROCESS = 1 << 18
MOST_CODES = 1 << 16


@dataclass(frozen=True)
class Column:
    """One array for each order. It holds counts, floats, or codes into each order's codebook."""

    name: str
    arrays: list[AnyArray | None]
    codebooks: list[AnyArray] | None = None

    @classmethod
    def of(cls, name: str, levels: list[Level], job: Job) -> "Column":
        """Floats become codes, commonest first, if every order has few enough different ones."""
        arrays = [level.columns.get(name) for level in levels]
        if name in COUNT_COLUMNS:
            return cls(name, arrays)
        codes: list[AnyArray | None] = []
        codebooks = []
        for values in arrays:
            coded = dictionary_encode(
                np.zeros(1, np.float32) if values is None else values, MOST_CODES
            )
            if coded is None:
                return cls(name, arrays)
            own_codes, codebook = _commonest_first(*coded, job)
            codes.append(None if values is None else own_codes)
            codebooks.append(codebook.astype(np.float64))
        return cls(name, codes, codebooks)

    def write(self, writer: ContainerWriter) -> ColumnRecord:
        codebook = starts = None
        if self.codebooks:
            codebook = writer.add("codebook", self.codebooks)
            starts = [0, *accumulate(map(len, self.codebooks[:-1]))]
        name = cast(ColumnName, self.name)
        return ColumnRecord(name=name, codebook=codebook, codebook_starts=starts)


def _commonest_first(codes: AnyArray, codebook: AnyArray, job: Job) -> list[AnyArray]:
    """Return the codes and the codebook, numbered anew. Small codes take less room."""
    uses = np.zeros(len(codebook), np.intp)
    for span in slices(len(codes)):
        uses += np.bincount(codes[span], minlength=len(uses))
    by_use = np.argsort(-uses, kind="stable")
    new_codes = np.argsort(by_use).astype(np.uint16)
    codes = computed(len(codes), np.uint16, lambda span: new_codes[codes[span]], job)
    return [codes, codebook[by_use]]


def write_trie(
    writer: ContainerWriter, levels: list[Level], names: list[str], job: Job
) -> TrieRecord:
    """Write the n-grams with these columns. The first columns are the quickest to read."""
    columns, ngrams = [Column.of(name, levels, job) for name in names], sum(map(len, levels))
    cutter = ShardCutter([level.words for level in levels], [level.starts for level in levels])
    table, first_keys = [(0, 0, 0)], []

    def shards(build: Build) -> Iterator[bytes]:
        cut = iter(lambda: cutter.cut(NGRAMS_PER_SHARD), None)
        for first_key, data, checksum in job.stream(partial(_encode, columns, build), cut):
            end, _, keys_end = table[-1]
            table.append((end + len(data), checksum, keys_end + len(first_key)))
            first_keys.append(first_key)
            job.report("building the trie", min(len(first_keys) * NGRAMS_PER_SHARD, ngrams), ngrams)
            yield data

    with marisa_builder(min(job.threads, ngrams // NGRAMS_PER_PROCESS)) as build:
        return TrieRecord(
            layout="blocks",
            columns=[column.write(writer) for column in columns],
            shards=writer.add("shards", shards(build)),
            table=writer.add("shard table", [np.array(table, np.uint64).T.copy()]),
            first_keys=writer.add("first keys", first_keys),
        )


def _encode(columns: list[Column], build: Build, shard: ShardBuilder) -> tuple[bytes, bytes, int]:
    """Return a shard's first key, its bytes and their checksum."""
    built = shard.build([(column.arrays, column.name in COUNT_COLUMNS) for column in columns])
    return shard.first_key(), *built.stored_with(build(*shard.depths_and_labels()))


def read_trie(
    container: Container, record: TrieRecord, sizes: list[int], names: list[str], job: Job
) -> list[Level]:
    """Return the n-grams with these columns."""
    trie = open_trie(container, record, sizes, names)
    dtypes = [np.uint32, *(COLUMNS[name][0] for name in names)]
    arrays = [[np.empty(size, dtype) for dtype in dtypes] for size in sizes]
    starts = [np.empty(size + 1, np.uint32) for size in sizes[:-1]]
    for level_starts, total in zip(starts, sizes[1:], strict=True):
        level_starts[-1] = total
    done = [0] * (len(sizes) + 1)
    shards = job.stream(partial(shard_entries, trie), range(trie.shard_count))
    for number, (orders, *columns) in enumerate(shards):
        job.report("reading the trie", number, trie.shard_count)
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
