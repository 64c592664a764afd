from collections.abc import Callable
from typing import final

from _ngram_core.query.scorer import Scorer
from _ngram_core.store.index import Index
from _ngram_core.store.trie import Trie

@final
class NgramScorer(Scorer):
    def __init__(
        self,
        order: int,
        vocabulary_size: int,
        index: Index | None,
        open_trie: Callable[[], Trie] | None,
        counting: tuple[float, int, bool] | None,
        penalty: float = 0,
        sums_to_one: bool = True,
        is_imported: bool = False,
    ) -> None: ...
