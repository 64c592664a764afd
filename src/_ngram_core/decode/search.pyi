from typing import final

from _ngram_core.base.arrays import F32
from _ngram_core.decode.guide import Guide

@final
class Search:
    def __init__(
        self,
        guide: Guide,
        weights: dict[str, float],
        beam: int,
        threshold: float,
        label_threshold: float,
        recombine: bool,
    ) -> None: ...
    def feed(self, probabilities: F32) -> None: ...
    def ranking(self, finished: bool) -> list[tuple[float, float, int]]: ...
    def path(self, number: int) -> list[tuple[int, int]]: ...
