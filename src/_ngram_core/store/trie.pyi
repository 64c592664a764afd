from collections.abc import Callable
from typing import final

from _ngram_core.runtime.arrays import F64, U64
from _ngram_core.store.model_bytes import ModelBytes
from _ngram_core.store.shard_builder import BuiltShard

@final
class Trie:
    def __new__(
        cls,
        order: int,
        vocabulary_size: int,
        file: ModelBytes,
        shards: memoryview,
        table: U64,
        first_keys: bytes,
        column_count: int,
        columns: list[tuple[int, bool, F64 | None, list[int] | None]],
        rebuild: Callable[[int], BuiltShard] | None,
    ) -> Trie: ...
    @property
    def shard_count(self) -> int: ...
