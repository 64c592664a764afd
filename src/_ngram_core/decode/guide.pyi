from typing import Any, final

import numpy as np

from _ngram_core.base.arrays import U32, AnyArray
from _ngram_core.query.scorer import Scorer

LABEL: np.dtype[Any]
SYMBOL: np.dtype[Any]
FLAGS: dict[str, int]

@final
class Guide:
    def __init__(
        self,
        scorer: Scorer,
        speller: Scorer | None,
        labels: AnyArray,
        symbols: AnyArray,
        tokens: U32,
        space: int,
        unknown_prior: float,
        unknown_shift: float,
    ) -> None: ...
    def copy(self) -> Guide: ...
    def add(self, spelling: str, word: int, log10: float, hot: bool) -> None: ...
