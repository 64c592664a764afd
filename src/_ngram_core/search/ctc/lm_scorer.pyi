from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from _ngram_core.query.scorer import Scorer
from _ngram_core.search.ctc.symbol_tables import SymbolMap

UNITS: dict[str, int]

@final
class LMScorer:
    def __init__(
        self,
        model: Scorer,
        unit: str,
        symbols: SymbolMap,
        trie: NDArray[Any],
        entries: NDArray[np.uint32],
        speller: Scorer | None,
        speller_ids: NDArray[np.uint32],
        space: int,
        unknown_prior: float,
        unknown_shift: float,
        letter_bonus: float,
    ) -> None: ...
