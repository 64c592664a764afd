from collections.abc import Sequence

from _ngram_core.base.arrays import U8

class LineSection:
    def __init__(
        self, view: memoryview, salt: int, file_name: str, tier_sizes: Sequence[int] = ()
    ) -> None: ...

def seal(rows: U8, first_number: int, salt: int) -> None: ...
