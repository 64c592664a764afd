from typing_extensions import disjoint_base

from _ngram_core.base.arrays import F64, U32
from _ngram_core.query.layer import Layer

@disjoint_base
class Scorer:
    order: int
    vocabulary_size: int
    state_size: int
    needs_gil: bool
    def layer_after(self, context: U32) -> Layer: ...
    def probabilities(self, ids: U32) -> F64: ...
