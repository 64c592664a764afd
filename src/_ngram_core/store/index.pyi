from typing import Self, TypeAlias, final

from _ngram_core.runtime.arrays import F64
from _ngram_core.store.buckets import BucketSection

_Field: TypeAlias = tuple[int, int, F64 | None]
_Level: TypeAlias = tuple[int, BucketSection, int, _Field, _Field, BucketSection | None]

@final
class Index:
    def __new__(cls, vocabulary_size: int, levels: list[_Level]) -> Self: ...
    def unigrams(self, count: int) -> F64: ...
