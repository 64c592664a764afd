from typing import final

from _ngram_core.base.arrays import F64
from _ngram_core.store.vocabulary import Vocabulary

@final
class Layer:
    def dense(self, vocabulary_size: int) -> F64: ...
    def best(self, vocabulary: Vocabulary, count: int, start: str) -> list[tuple[str, float]]: ...
