from typing import final

import numpy as np

from _ngram_core.runtime.arrays import F32, U32, U64, AnyArray

UNCLAIMED: int
ROUND_ENDS: list[int]
CONTEXT: np.dtype[np.void]

def add_to_filter(key_filter: U64, keys: U64) -> None: ...

@final
class Candidates:
    def __init__(
        self, starts: U32, stored_logprobs: F32, suffix_terms: U64, word_terms: U64
    ) -> None: ...
    def rank(self, first: int, stop: int) -> None: ...
    def screen(
        self, contexts: AnyArray, first: int, stop: int, key_filter: U64
    ) -> list[list[AnyArray]]: ...
    def settle(
        self, contexts: AnyArray, numbers: U32, places: U32, values: U64
    ) -> tuple[U32, U32, U64]: ...
    def unfinished(self, contexts: AnyArray, tried: int, trust_mass: bool) -> AnyArray: ...

@final
class Screening:
    def __init__(self, key_filter: U64) -> None: ...
