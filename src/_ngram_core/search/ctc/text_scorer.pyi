from collections.abc import Iterable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from _ngram_core.search.ctc.hotword_scorer import HotwordScorer
from _ngram_core.search.ctc.lm_scorer import LMScorer
from _ngram_core.search.ctc.word_list import WordList

LABEL: np.dtype[Any]
LABEL_FLAGS: dict[str, int]

def score_phrase(lm: LMScorer, items: Iterable[str | int]) -> tuple[float, float]: ...

@final
class TextScorer:
    def __init__(
        self,
        labels: NDArray[Any],
        text: bytes,
        longest: int,
        lm: LMScorer | None,
        weights: dict[str, float],
        hotwords: HotwordScorer | None,
        word_list: WordList | None,
    ) -> None: ...
    @property
    def label_count(self) -> int: ...
