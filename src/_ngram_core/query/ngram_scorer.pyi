from typing import final

from _ngram_core.query.stepping import NgramStepper

@final
class NgramScorer(NgramStepper): ...
