from typing import final

from _ngram_core.formats.kenlm.keys import SUFFIX_FACTOR as SUFFIX_FACTOR
from _ngram_core.formats.kenlm.keys import WORD_FACTOR as WORD_FACTOR
from _ngram_core.runtime.arrays import U32, U64, AnyArray

@final
class Guesses:
    def __init__(
        self, ids: U32, terms: U64, other_factor: int, offset: int, vocabulary_size: int
    ) -> None: ...

@final
class BigramSolver:
    def __init__(self, ids: AnyArray, vocabulary_size: int) -> None: ...
    def solve(self, keys: U64) -> tuple[U32, U32]: ...
