from typing import final

from _ngram_core.runtime.arrays import U8, U32, U64, AnyArray

def ngram_hashes(context_hashes: U64, words: U32) -> U64: ...

@final
class HashTableBuilder:
    def __init__(
        self,
        *,
        number: int,
        first_bucket: int,
        buckets: int,
        shift: int,
        capacity: int,
        context_slot_count: int,
    ) -> None: ...
    def windows(self, hashes: U64, words: U32, rare: U8) -> U8: ...
    def aim(self, hashes: U64, slots: U32, words: U32) -> tuple[U32, U32]: ...
    def place(
        self,
        window: int,
        buckets: U8,
        targets: U32,
        keys: U32,
        value_column: AnyArray | None = None,
        backoff_or_total_column: AnyArray | None = None,
    ) -> None: ...
