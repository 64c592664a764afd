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
    """A model as an `LM` for the decoders of flashlight-text and torchaudio.

    Scores are log10, like those of flashlight's `KenLM`. Use one for each decoder.

    Parameters
    ----------
    model : Model
        The language model.
    words : path or dict or Dictionary or list of str
        The decoder's lexicon: the path of its file, or what `load_words` read from that. Its words
        are numbered as flashlight and torchaudio number them, which is not in the file's order. A
        decoder with other numbers, such as one without a lexicon, needs its `Dictionary` here, or
        a list with the word for each number.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat.flashlight import FlashlightLM
    >>> lm = FlashlightLM(ng.train(["the cat"], 2, "mle"), ["cat", "the"])
    >>> state, the = lm.score(lm.start(False), 1)
    >>> state, cat = lm.score(state, 0)
    >>> state, end = lm.finish(state)
    >>> the + cat + end
    0.0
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
        """Begin an input, and forget the states of the one before. The decoder calls this.

        Parameters
        ----------
        start_with_nothing : bool
            Whether the first word has no context. If not, its context is `<s>`.

        Returns
        -------
        LMState
            The state before the first word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat.flashlight import FlashlightLM
        >>> lm = FlashlightLM(ng.train(["the cat"], order=2), ["cat", "the"])
        >>> lm.score(lm.start(False), 1)[1] > lm.score(lm.start(True), 1)[1]
        True
        """
        root = LMState()
        self._states = {root: self._model.start(bos=not start_with_nothing)}
        return root

    def score(self, state: LMState, index: int) -> tuple[LMState, float]:
        """Score one word after a state. The decoder calls this.

        Parameters
        ----------
        state : LMState
            What `start` or an earlier `score` returned.
        index : int
            The word's number in `words`.

        Returns
        -------
        state : LMState
            The state after the word.
        logprob : float
            The word's log10 probability.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat.flashlight import FlashlightLM
        >>> lm = FlashlightLM(ng.train(["the cat"], order=2), ["cat", "the"])
        >>> state, logprob = lm.score(lm.start(False), 1)
        >>> round(logprob, 2)
        -0.4
        """
        child = state.child(index)
        word = "</s>" if index < 0 else self._words[index]
        logprob, self._states[child] = self._model.step(self._states[state], word)
        return child, logprob

    def finish(self, state: LMState) -> tuple[LMState, float]:
        """Score the end of the sentence after a state. The decoder calls this.

        Parameters
        ----------
        state : LMState
            The state after the last word.

        Returns
        -------
        state : LMState
            The state after `</s>`.
        logprob : float
            The log10 probability of `</s>`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat.flashlight import FlashlightLM
        >>> lm = FlashlightLM(ng.train(["the cat"], order=2), ["cat", "the"])
        >>> state, logprob = lm.finish(lm.start(False))
        >>> round(logprob, 2)
        -0.7
        """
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
