from typing import final

from _ngram_core.runtime.arrays import U32, Counts

@final
class Exchange:
    def __init__(
        self,
        left: tuple[U32, U32, Counts],
        right: tuple[U32, U32, Counts],
        word_counts: Counts,
        classes: U32,
        class_count: int,
    ) -> None: ...
    def sweep(self, first_word: int, stop_word: int) -> int: ...

@final
class Side:
    def __init__(self, starts: U32, words: U32, counts: Counts, class_count: int) -> None: ...
