from typing import Any, final

import numpy as np

from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.arrays import AnyArray

LINK: np.dtype[Any]

@final
class Component:
    def __init__(self, scorer: Scorer, weight: float, links: AnyArray) -> None: ...

@final
class Mixture(Scorer):
    def __init__(self, vocabulary_size: int, components: tuple[Component, ...]) -> None: ...
