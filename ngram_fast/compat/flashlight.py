"""A model behind flashlight-text's `LM` interface, which torchaudio's decoder also takes."""

import os
import weakref
from collections.abc import Iterable, Mapping
from functools import wraps
from typing import Any

from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder import LM, LMState
from flashlight.lib.text.dictionary import create_word_dict, load_words

from _ngram_core.runtime.words import UNK
from ngram_fast import Model, State

__all__ = ["FlashlightLM"]

DECODERS = (
    "LexiconDecoder",
    "LexiconFreeDecoder",
    "LexiconSeq2SeqDecoder",
    "LexiconFreeSeq2SeqDecoder",
)


class FlashlightLM(LM):  # type: ignore[misc]
    """Scores are log10, like those of flashlight's KenLM. Use one for each decoder.

    `words` is the decoder's lexicon: the path of its file, or what `load_words` read from that.
    Its words are numbered as flashlight and torchaudio number them, which is not in the file's
    order. A decoder with other numbers, such as one without a lexicon, needs its `Dictionary` here,
    or a list with the word for each number.
    """

    def __init__(self, model: Model, words: Any) -> None:
        super().__init__()
        self._model = model
        # A label such as <pad> is one unknown token, though a character model could split it.
        self._words = [
            "<unk>" if model._ids([word]).tolist() == [UNK] else word for word in _by_index(words)
        ]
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


def _by_index(words: Any) -> list[str]:
    if isinstance(words, str | os.PathLike):
        words = load_words(os.fspath(words))
    if isinstance(words, Mapping):
        words = create_word_dict(dict(words))
    if isinstance(words, Iterable):
        return list(words)
    return [words.get_entry(index) for index in range(words.index_size())]


def _keep_models_alive(decoder_class: Any) -> None:
    """Make a decoder hold on to its `FlashlightLM`.

    Flashlight holds only the C++ half of an `LM`, and fails once Python has freed the other half.
    """
    initialise = decoder_class.__init__

    @wraps(initialise)
    def initialise_and_hold(decoder: Any, *arguments: Any, **keywords: Any) -> None:
        initialise(decoder, *arguments, **keywords)
        for value in *arguments, *keywords.values():
            if isinstance(value, FlashlightLM):
                # A finalizer holds its arguments for as long as the decoder lives.
                weakref.finalize(decoder, id, value)

    decoder_class.__init__ = initialise_and_hold


for _name in DECODERS:
    _keep_models_alive(getattr(flashlight, _name))
