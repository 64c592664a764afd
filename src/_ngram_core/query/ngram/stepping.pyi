from _ngram_core.query.ngram.walk import NgramWalker
from _ngram_core.runtime.arrays import U32

class NgramStepper(NgramWalker):
    def stored_value(self, ngram: U32) -> float | None: ...
