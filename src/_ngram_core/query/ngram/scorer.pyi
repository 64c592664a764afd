from typing import final

from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.arrays import U32
from _ngram_core.store.index import Index
from _ngram_core.store.trie import Trie

@final
class NgramScorer(Scorer):
    def __init__(
        self,
        order: int,
        vocabulary_size: int,
        index: Index | None,
        trie: Trie | None,
        counting: tuple[float, int, bool] | None,
        penalty: float = 0,
        sums_to_one: bool = True,
    ) -> None: ...
    def stored_value(self, ngram: U32) -> float | None: ...
