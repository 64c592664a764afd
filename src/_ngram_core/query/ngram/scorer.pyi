from typing import final

from _ngram_core.query.ngram.stepping import NgramStepper

@final
class NgramScorer(NgramStepper): ...
