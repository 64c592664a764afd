from _ngram_core.base.arrays import U32
from _ngram_core.query.walk import NgramWalker

class NgramStepper(NgramWalker):
    def stored_value(self, ngram: U32) -> float | None: ...
