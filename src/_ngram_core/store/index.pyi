from typing import TypeAlias

from _ngram_core.base.arrays import F64
from _ngram_core.store.lines import LineSection

_Field: TypeAlias = tuple[int, int, F64 | None]

class Index:
    def __init__(
        self, vocabulary_size: int, levels: list[tuple[int, LineSection, int, _Field, _Field]]
    ) -> None: ...
    def unigrams(self, count: int) -> F64: ...
