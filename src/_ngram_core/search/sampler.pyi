from typing import final

from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.arrays import U32
from _ngram_core.store.vocabulary import Vocabulary

@final
class Sampler:
    def __init__(
        self,
        scorer: Scorer,
        vocabulary: Vocabulary,
        *,
        seed: int,
        temperature: float,
        top_k: int,
        top_p: float,
        with_unknown: bool,
    ) -> None: ...
    def complete(self, prompt: U32, max_length: int) -> list[str]: ...
