from typing import Self, final

import numpy as np

from _ngram_core.runtime.arrays import U32, AnyArray
from _ngram_core.text.word_lookup import WordLookup

NUMBERS: np.dtype[np.void]

@final
class LineParser:
    lines: int
    position: int
    def __new__(cls, lookup: WordLookup, block: bytes | memoryview) -> Self: ...
    def parse_arpa(self, order: int) -> None: ...
    def parse_counts(self, highest_order: int) -> None: ...
    def results(self) -> tuple[U32, AnyArray]: ...
