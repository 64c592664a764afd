from collections.abc import Callable
from typing import final

from _ngram_core.runtime.arrays import U64, AnyArray
from _ngram_core.store.model_bytes import ModelBytes
from _ngram_core.store.trie_column import Encoding

@final
class Trie:
    def __init__(
        self,
        first_keys: bytes,
        first_key_starts: U64,
        fetch_shard: Callable[[int], list[memoryview]],
        value: Encoding,
        backoff_or_total: Encoding,
        vocabulary_size: int,
        file: ModelBytes,
    ) -> None: ...
    @property
    def shard_count(self) -> int: ...
    def entries(self, number: int) -> list[AnyArray]: ...

@final
class OpenShard: ...
