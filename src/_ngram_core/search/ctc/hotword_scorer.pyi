from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from _ngram_core.search.ctc.symbol_tables import Integers, SymbolMap

def mark_boundaries(symbols: NDArray[Any], lengths: Integers) -> tuple[Integers, Integers]: ...

@final
class HotwordScorer:
    def __init__(
        self, symbols: SymbolMap, trie: NDArray[Any], weights: NDArray[np.float64]
    ) -> None: ...
