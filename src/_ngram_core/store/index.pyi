from typing import TypeAlias

from _ngram_core.base.arrays import F64, U32, U64, AnyArray
from _ngram_core.store.lines import LineSection

_Field: TypeAlias = tuple[int, int, F64 | None]

class Index:
    def __init__(
        self, vocabulary_size: int, levels: list[tuple[int, LineSection, int, _Field, _Field]]
    ) -> None: ...
    def unigrams(self, count: int) -> F64: ...
    def entries(self, n: int, count: int, row_by_slot: U32, hashes: U64) -> list[AnyArray]: ...
