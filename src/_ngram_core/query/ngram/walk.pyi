from typing_extensions import disjoint_base

from _ngram_core.query.scorer import Scorer
from _ngram_core.store.index import Index
from _ngram_core.store.trie import Trie

@disjoint_base
class NgramWalker(Scorer):
    def __init__(
        self,
        order: int,
        vocabulary_size: int,
        index: Index | None,
        trie: Trie | None,
        counting: tuple[float, int, bool] | None,
        penalty: float = 0,
    ) -> None: ...
