from collections.abc import Sequence
from typing import Self, final

from _ngram_core.runtime.arrays import U8
from _ngram_core.store.model_bytes import ModelBytes

@final
class BucketSection:
    def __new__(
        cls, view: memoryview, salt: int, file: ModelBytes, table_sizes: Sequence[int] = ()
    ) -> Self: ...

def seal(rows: U8, first_number: int, salt: int) -> None: ...
