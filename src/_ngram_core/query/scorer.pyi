from typing_extensions import disjoint_base

from _ngram_core.runtime.arrays import F64, U32
from _ngram_core.store.vocabulary import Vocabulary

@disjoint_base
class Scorer:
    order: int
    vocabulary_size: int
    state_size: int
    sums_to_one: bool
    def check_file(self) -> None: ...
    def unigrams(self) -> F64: ...
    def predict(
        self, context: U32, vocabulary: Vocabulary, count: int, start: str
    ) -> list[tuple[str, float]]: ...
    def probabilities(self, ids: U32, log10: bool = False) -> F64: ...
