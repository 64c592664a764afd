from collections.abc import Callable, Iterator
from typing import NamedTuple, final

from typing_extensions import disjoint_base

from _ngram_core.query.frontend import Frontend
from _ngram_core.runtime.arrays import Sentence

class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool

@final
class State:
    def __copy__(self) -> State: ...
    def __deepcopy__(self, memo: object = None) -> State: ...

@disjoint_base
class KenlmFrontend(Frontend):
    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float: ...
    def BaseFullScore(
        self, in_state: State, word: str | bytes, out_state: State
    ) -> FullScoreReturn: ...
    def NullContextWrite(self, state: State) -> None: ...
    def BeginSentenceWrite(self, state: State) -> None: ...
    def score(self, sentence: Sentence | bytes, bos: bool = True, eos: bool = True) -> float: ...
    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]: ...
    def __contains__(self, word: str | bytes, /) -> bool: ...
    def _share(
        self, model: Frontend, start_logprob: Callable[[list[int]], float] | None
    ) -> None: ...
