"""A model behind flashlight-text's `LM` interface, which torchaudio's decoder also takes."""

from collections.abc import Iterable
from typing import Any

from flashlight.lib.text.decoder import LM, LMState

from ngram_fast import Model, State


class FlashlightLM(LM):  # type: ignore[misc]
    """Scores are log10, like those of flashlight's KenLM. Use one for each decoder.

    `words` gives the word for each of the decoder's indices: a list, or its `Dictionary`.
    """

    def __init__(self, model: Model, words: Iterable[str] | Any) -> None:
        super().__init__()
        if not isinstance(words, Iterable):
            words = [words.get_entry(i) for i in range(words.index_size())]
        self._model, self._words = model, list(words)
        self._states: dict[LMState, State] = {}

    def start(self, start_with_nothing: bool) -> LMState:
        root = LMState()
        self._states = {root: self._model.start(bos=not start_with_nothing)}
        return root

    def score(self, state: LMState, index: int) -> tuple[LMState, float]:
        child = state.child(index)
        word = "</s>" if index < 0 else self._words[index]
        logprob, self._states[child] = self._model.step(self._states[state], word)
        return child, logprob

    def finish(self, state: LMState) -> tuple[LMState, float]:
        return self.score(state, -1)
