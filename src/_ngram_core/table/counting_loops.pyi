from typing import Self, final

from _ngram_core.runtime.arrays import U32, U64, Counts

def tally(rows: U32, counts: Counts) -> None: ...
def group_by_word(ids: U32, start: int, stop: int, cursors: U32, out: U64) -> None: ...

@final
class Occurrences:
    def __new__(cls, occurrences: U64, first_word: int, stop_word: int) -> Self: ...
    def sort(
        self, row_at: U32, context_words: U32, context_counts: Counts, successors: U32
    ) -> None: ...
    def emit(
        self,
        row_at: U32,
        context_words: U32,
        context_counts: Counts,
        starts: U32,
        words: U32,
        suffixes: U32,
        counts: U32,
        last_order: bool,
    ) -> None: ...
