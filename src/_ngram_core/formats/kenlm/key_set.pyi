from typing import final

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.arrays import U32, U64

@final
class KeySet:
    def __init__(self, keys: U64) -> None: ...
    @property
    def repeated(self) -> NDArray[np.bool_]: ...
    def find(self, wanted: U64) -> U32: ...

def claim(keys: U64, values: U64, claims: U64, unclaimed: int) -> tuple[int, int]: ...
