from typing import final

from _ngram_core.query.walk import NgramWalker

@final
class NgramScorer(NgramWalker): ...
