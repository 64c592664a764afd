from typing import final

from _ngram_core.runtime.arrays import U32
from _ngram_core.store.shard_builder import ShardBuilder

@final
class ShardCutter:
    def __init__(self, words: list[U32], starts: list[U32]) -> None: ...
    def cut(self, ngrams: int) -> ShardBuilder | None: ...
