from typing import final

from _ngram_core.runtime.arrays import F64

@final
class Distribution:
    def dense(self, vocabulary_size: int) -> F64: ...
