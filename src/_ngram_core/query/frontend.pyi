from collections.abc import Callable
from typing import NamedTuple, SupportsIndex, TypeVar

import numpy as np
from typing_extensions import disjoint_base

from _ngram_core.query.scorer import Scorer
from _ngram_core.query.state import State
from _ngram_core.runtime.arrays import F64, U32, AnyArray, Sentence
from _ngram_core.store.vocabulary import Vocabulary
from _ngram_core.text.encoder import Encoder
from _ngram_core.text.word_lookup import WordLookup

SENTENCE_SCORE: np.dtype[np.void]
_Subclass = TypeVar("_Subclass", bound=type[Frontend])

class TokenScore(NamedTuple):
    logprob: float
    matched: int
    unknown: bool

@disjoint_base
class Frontend:
    def __init__(
        self,
        scorer: Scorer,
        vocabulary: Vocabulary,
        make_encoder: Callable[[WordLookup], Encoder],
        rewrites_words: bool,
        identity: int,
    ) -> None: ...
    @property
    def vocabulary(self) -> Vocabulary: ...
    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float: ...
    def token_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> list[TokenScore]: ...
    def logprob(self, word: str | SupportsIndex, context: Sentence = ()) -> float: ...
    def start(self, bos: bool = True) -> State: ...
    def step(self, state: State, word: str | SupportsIndex) -> tuple[float, State]: ...
    def _score_into(self, sentences: list[Sentence], totals: F64, bos: bool, eos: bool) -> None: ...
    def _score_block(
        self, block: bytes | list[Sentence], bos: bool, eos: bool, skip_blank: bool
    ) -> AnyArray: ...
    def _state_after(self, context: Sentence) -> State: ...
    def _ids(self, tokens: Sentence) -> U32: ...
    def _word_ids(self, words: Sentence) -> U32: ...
    def _release(self) -> None: ...

def adopt_hot_methods(subclass: _Subclass) -> _Subclass: ...
