from typing import final

from _ngram_core.runtime.arrays import F32

@final
class SparseFrames:
    def __init__(
        self,
        columns: int,
        are_probabilities: bool,
        label_threshold: float,
        most_labels: int,
        temperature: float,
        skips_padding: bool,
    ) -> None: ...
    @property
    def columns(self) -> int: ...
    @property
    def are_probabilities(self) -> bool: ...
    def __len__(self) -> int: ...
    def add(self, rows: F32) -> bool: ...
