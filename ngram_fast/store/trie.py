"""Writing and opening the trie (trie_codes.pxd)."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import marisa_trie
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from _ngram_core.base.errors import Error
from _ngram_core.store.trie import Trie
from _ngram_core.store.trie_builder import Shard, ShardCutter, gamma_column
from ngram_fast.job import Job
from ngram_fast.store.container import Container, ContainerWriter, Json
from ngram_fast.table.table import Level

KEYS_PER_SHARD = 1 << 17
ENCODERS: dict[str, Callable[[NDArray[np.uint64]], bytes]] = {
    "gamma": gamma_column,
    "float32": lambda bits: bits.astype(np.uint32).tobytes(),
}


@dataclass(frozen=True)
class Column:
    name: str
    encoding: str
    arrays: list[NDArray[Any] | None]


@dataclass(frozen=True)
class BuiltShard:
    first_key: bytes
    data: bytes


class TrieBuilder:
    """With an index beside it, the trie needs only the counts; alone, it is kept small."""

    def __init__(self, levels: list[Level], *, alone: bool) -> None:
        self._columns = [Column("counts", "gamma", [level.counts for level in levels])]
        if alone and levels[0].logprobs is not None:
            self._columns += [
                Column("logprobs", "float32", [level.logprobs for level in levels]),
                Column("backoffs", "float32", [level.backoffs for level in levels]),
            ]
        self._ngrams = sum(map(len, levels))
        self._cutter = ShardCutter(
            [level.words for level in levels],
            [level.starts for level in levels],
            directory_from=16384 if alone else 128,
        )
        self._shards: list[BuiltShard] = []

    def steps(self, job: Job) -> Iterator[None]:
        """Build one shard a step. Marisa holds the GIL, so other threads cannot share that."""
        done = 0
        for shard, columns in job.ahead(self._cut()):
            parts = [_marisa(shard), *columns]
            parts = [part + bytes(-len(part) % 8) for part in parts]
            sizes = struct.pack(f"<{len(parts)}Q", *map(len, parts))
            self._shards.append(BuiltShard(shard.first_key, b"".join([sizes, *parts])))
            done = min(done + len(shard), self._ngrams)
            job.report("building the trie", done, self._ngrams)
            yield

    def _cut(self) -> Iterator[tuple[Shard, list[bytes]]]:
        while (shard := self._cutter.cut(KEYS_PER_SHARD)) is not None:
            yield shard, [ENCODERS[c.encoding](shard.column(c.arrays)) for c in self._columns]

    def write(self, writer: ContainerWriter) -> Json:
        rows = zip(
            accumulate(len(shard.data) for shard in self._shards),
            (xxh3_64_intdigest(shard.data) for shard in self._shards),
            accumulate(len(shard.first_key) for shard in self._shards),
            strict=True,
        )
        return {
            "columns": [[column.name, column.encoding] for column in self._columns],
            "shards": writer.add("shards", (shard.data for shard in self._shards)),
            "table": writer.add("shard table", [np.array([(0, 0, 0), *rows], np.uint64)]),
            "first_keys": writer.add("first keys", (shard.first_key for shard in self._shards)),
        }


def _marisa(shard: Shard) -> bytes:
    trie = marisa_trie.BinaryTrie(
        shard,
        num_tries=2,
        binary=True,
        cache_size=marisa_trie.TINY_CACHE,
        order=marisa_trie.LABEL_ORDER,
    )
    # The columns are laid out by predicted ids, so a marisa that numbers otherwise must not pass.
    for i in range(0, len(shard), len(shard) // 64 + 1):
        if trie.key_id(shard[i]) != shard.key_ids[i]:
            raise Error("this release of marisa-trie numbers its keys in an unexpected order")
    data: bytes = trie.tobytes()
    return data


def open_trie(container: Container, spec: Json, vocabulary_size: int, *, counts: bool) -> Trie:
    """Open it for its counts, or else for its probabilities and back-offs."""
    table = np.frombuffer(container.checked(spec["table"]), np.uint64).reshape(-1, 3)
    ends, checksums, key_ends = table.T.tolist()
    shards, keys = container.unchecked(spec["shards"]), bytes(container.checked(spec["first_keys"]))
    columns = {name: (part, encoding) for part, (name, encoding) in enumerate(spec["columns"], 1)}
    sizes = struct.Struct(f"<{1 + len(columns)}Q")

    def fetch_shard(number: int) -> list[memoryview]:
        data = container.check(shards[ends[number] : ends[number + 1]], checksums[number + 1])
        bounds = accumulate(sizes.unpack_from(data), initial=sizes.size)
        return [data[start:stop] for start, stop in pairwise(bounds)]

    return Trie(
        [keys[start:stop] for start, stop in pairwise(key_ends)],
        fetch_shard,
        columns["counts" if counts else "logprobs"],
        columns["counts" if counts else "backoffs"],
        vocabulary_size,
        container.name,
    )
