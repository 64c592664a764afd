from typing import final

import numpy as np

from _ngram_core.search.ctc.sparse_frames import SparseFrames
from _ngram_core.search.ctc.wordwise.scorers import WordScorer
from _ngram_core.search.ctc.wordwise.tables import Hotwords, LabelTexts

LABEL: np.dtype[np.void]

@final
class WordwiseSearch:
    def __init__(
        self,
        labels: LabelTexts,
        scorer: WordScorer,
        state: bytes,
        hotwords: Hotwords | None,
        settings: dict[str, float],
    ) -> None: ...
    def feed(self, frames: SparseFrames, start: int, stop: int) -> None: ...
    def finish(
        self, most: int
    ) -> list[tuple[bytes, list[tuple[str, tuple[int, int]]], float, float]]: ...
