from typing import Self, TypeAlias, final

from _ngram_core.runtime.arrays import F64
from _ngram_core.store.lines import LineSection

_Field: TypeAlias = tuple[int, int, F64 | None]

@final
class Index:
    def __new__(
        cls, vocabulary_size: int, levels: list[tuple[int, LineSection, int, _Field, _Field]]
    ) -> Self: ...
    def unigrams(self, count: int) -> F64: ...
