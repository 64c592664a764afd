from typing import final

from _ngram_core.runtime.arrays import F64, U64

def packed_column(numbers: U64, bits: int) -> bytes: ...
def gamma_column(numbers: U64, are_counts: bool) -> bytes: ...

@final
class Encoding:
    def __init__(
        self, position: int, bits: int, codebook: F64 | None, codebook_starts: U64 | None
    ) -> None: ...
    @property
    def position(self) -> int: ...

@final
class ShardColumn:
    def __init__(self, data: memoryview, encoding: Encoding, keys: int) -> None: ...
