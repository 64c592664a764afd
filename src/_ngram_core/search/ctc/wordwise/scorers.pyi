from collections.abc import Callable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.arrays import U32

ENTRY: np.dtype[np.void]
AVERAGE_WORD_LENGTH: int

@final
class LabelTrie:
    def __init__(self, nodes: NDArray[Any], starts: U32, symbols: U32) -> None: ...

@disjoint_base
class WordScorer:
    @property
    def state_size(self) -> int: ...

@final
class WeightedModel(WordScorer):
    def __init__(
        self,
        model: Scorer,
        start_logprob: Callable[[list[int]], float] | None,
        trie: LabelTrie,
        entries: NDArray[Any],
        weights: dict[str, float],
    ) -> None: ...

@final
class ModelSum(WordScorer):
    def __init__(self, first: WordScorer, second: WordScorer, scale: float) -> None: ...

@final
class PythonModel(WordScorer):
    def __init__(self, model: object, texts: list[str], start_state: object) -> None: ...
    @property
    def states(self) -> list[Any]: ...
