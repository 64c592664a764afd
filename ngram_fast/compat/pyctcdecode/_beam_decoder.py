"""The decoder class."""

import os
import weakref
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from _ngram_core.runtime.errors import OptionError, UnsupportedError
from _ngram_core.search.ctc.wordwise.tables import LabelTexts
from _ngram_core.text.sources import FilePath
from ngram_fast.compat.pyctcdecode import _folders
from ngram_fast.compat.pyctcdecode._searching import (
    OutputBeam,
    Scoring,
    Searches,
    WordFrames,
    scoring_for,
)
from ngram_fast.compat.pyctcdecode.alphabet import Alphabet
from ngram_fast.compat.pyctcdecode.constants import (
    DEFAULT_BEAM_WIDTH,
    DEFAULT_HOTWORD_WEIGHT,
    DEFAULT_MIN_TOKEN_LOGP,
    DEFAULT_PRUNE_BEAMS,
    DEFAULT_PRUNE_LOGP,
)
from ngram_fast.compat.pyctcdecode.language_model import (
    AbstractLanguageModel,
    LanguageModel,
)

LMState = Any
OutputBeamMPSafe = tuple[str, list[WordFrames], float, float]


class BeamSearchDecoderCTC:
    """Turns a recogniser's output into text, with the scores and the pruning of pyctcdecode.

    Threads may share a decoder. It pickles as its labels, weights, unigrams and model's path.

    Parameters
    ----------
    alphabet
        The labels.
    language_model
        A `LanguageModel`, another `AbstractLanguageModel`, or None.

    Examples
    --------
    >>> import numpy as np
    >>> from ngram_fast.compat.pyctcdecode import Alphabet, BeamSearchDecoderCTC
    >>> decoder = BeamSearchDecoderCTC(Alphabet.build_alphabet(["<pad>", "|", "a"]))
    >>> decoder.decode(np.eye(3)[[2, 2, 1, 2, 0, 2]])
    'a aa'
    """

    # Transformers reads and changes a decoder's language model here, under its `_model_key`.
    model_container: ClassVar[dict[bytes, AbstractLanguageModel | None]] = {}
    _ALPHABET_SERIALIZED_FILENAME = _folders.ALPHABET
    _LANGUAGE_MODEL_SERIALIZED_DIRECTORY = _folders.LANGUAGE_MODEL
    _last_scoring: tuple[AbstractLanguageModel | None, Scoring] | None

    def __init__(
        self, alphabet: Alphabet, language_model: AbstractLanguageModel | None = None
    ) -> None:
        if not isinstance(alphabet, Alphabet):
            raise OptionError("alphabet must be an Alphabet; see Alphabet.build_alphabet")
        self._alphabet, self._is_bpe = alphabet, alphabet.is_bpe
        self._idx2vocab = dict(enumerate(alphabet.labels))
        self._register(language_model)
        # The tables are made here, so that processes which are forked later share them.
        self._scoring()

    def decode(
        self,
        logits: Any,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
        lm_start_state: LMState = None,
    ) -> str:
        """Find the best text.

        Parameters
        ----------
        logits, beam_width, beam_prune_logp, token_min_logp, hotwords, hotword_weight
            As in `decode_beams`.
        lm_start_state
            The state of an earlier beam, to go on from.

        Returns
        -------
        str
            The text of the first beam that `decode_beams` gives with `prune_history`.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> decoder, frames = build_ctcdecoder(["", "a", "b"]), np.array([[0, 0.6, 0.4]])
        >>> decoder.decode(frames), decoder.decode(frames, hotwords=["b"])
        ('a', 'b')
        """
        searches = self._searches(
            beam_width, beam_prune_logp, token_min_logp, True, hotwords, hotword_weight
        )
        return searches.beams(logits, lm_start_state, most=1)[0][0]

    def decode_beams(
        self,
        logits: Any,
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        prune_history: bool = DEFAULT_PRUNE_BEAMS,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
        lm_start_state: LMState = None,
    ) -> list[OutputBeam]:
        """Find the best texts, with their scores and their words' frames.

        Parameters
        ----------
        logits
            A row for each frame and a column for each label, in numpy or torch. It may hold
            logits, log probabilities or probabilities.
        beam_width
            The most hypotheses to keep.
        beam_prune_logp
            A hypothesis is dropped if its score is below the best one's plus this.
        token_min_logp
            A label with a lower log probability is ignored, unless it is its frame's likeliest.
        prune_history
            Whether to keep only the best of the hypotheses that end in the same few words.
        hotwords
            Words or phrases to favour. Each word of a phrase counts by itself.
        hotword_weight
            Is added for each hotword in a text.
        lm_start_state
            The state of an earlier beam, to go on from.

        Returns
        -------
        list of tuple
            The best first, each as its text, the language model's state after it, a list of
            `(word, (first frame, last frame + 1))`, its acoustic score, and its whole score.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> build_ctcdecoder(["", " ", "a"]).decode_beams(np.eye(3)[[2, 2, 1, 2]])
        [('a a', None, [('a', (0, 2)), ('a', (3, 4))], 0.0, 0.0)]
        """
        searches = self._searches(
            beam_width, beam_prune_logp, token_min_logp, prune_history, hotwords, hotword_weight
        )
        return searches.beams(logits, lm_start_state)

    def decode_batch(
        self,
        pool: Any,
        logits_list: Iterable[Any],
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
    ) -> list[str]:
        """Find the best text for each input.

        Parameters
        ----------
        pool
            A `multiprocessing` pool, in whose place as many threads do the work. None is one.
        logits_list
            The inputs.
        beam_width, beam_prune_logp, token_min_logp, hotwords, hotword_weight
            As in `decode_beams`.

        Returns
        -------
        list of str
            What `decode` gives for each.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> build_ctcdecoder(["", "a", "b"]).decode_batch(None, [np.eye(3), np.eye(3)[::-1]])
        ['ab', 'ba']
        """
        searches = self._searches(
            beam_width, beam_prune_logp, token_min_logp, True, hotwords, hotword_weight
        )
        return [beams[0][0] for beams in searches.batch(pool, logits_list, most=1)]

    def decode_beams_batch(
        self,
        pool: Any,
        logits_list: Iterable[Any],
        beam_width: int = DEFAULT_BEAM_WIDTH,
        beam_prune_logp: float = DEFAULT_PRUNE_LOGP,
        token_min_logp: float = DEFAULT_MIN_TOKEN_LOGP,
        prune_history: bool = DEFAULT_PRUNE_BEAMS,
        hotwords: Iterable[str] | None = None,
        hotword_weight: float = DEFAULT_HOTWORD_WEIGHT,
    ) -> list[list[OutputBeamMPSafe]]:
        """Find the best texts for each input.

        Parameters
        ----------
        pool, logits_list
            As in `decode_batch`.
        beam_width, beam_prune_logp, token_min_logp, prune_history, hotwords, hotword_weight
            As in `decode_beams`.

        Returns
        -------
        list of list of tuple
            What `decode_beams` gives for each, without the states.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> build_ctcdecoder(["", "a", "b"]).decode_beams_batch(None, [np.eye(3)])
        [[('ab', [('ab', (1, 3))], 0.0, 0.0)]]
        """
        searches = self._searches(
            beam_width, beam_prune_logp, token_min_logp, prune_history, hotwords, hotword_weight
        )
        return [
            [(text, words, acoustic, score) for text, _, words, acoustic, score in beams]
            for beams in searches.batch(pool, logits_list)
        ]

    def reset_params(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        unk_score_offset: float | None = None,
        lm_score_boundary: bool | None = None,
    ) -> None:
        """Change the language model's weights, if there is a model.

        Parameters
        ----------
        alpha, beta, unk_score_offset, lm_score_boundary
            As in `build_ctcdecoder`. None changes nothing.

        Examples
        --------
        >>> import numpy as np
        >>> import ngram_fast as ng
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> ng.train(["b b b a"], 2, "witten-bell").save("lm.ngf")
        >>> decoder = build_ctcdecoder(["", "a", "b"], "lm.ngf", lm_score_boundary=False)
        >>> decoder.decode(np.array([[0, 0.51, 0.49]]))
        'b'
        >>> decoder.reset_params(alpha=0.0)
        >>> decoder.decode(np.array([[0, 0.51, 0.49]]))
        'a'
        """
        values = alpha, beta, unk_score_offset, lm_score_boundary
        weights = zip(LanguageModel.JSON_ATTRS, values, strict=True)
        if (model := self._language_model) is not None:
            model.reset_params(**{name: value for name, value in weights if value is not None})

    def save_to_dir(self, filepath: FilePath) -> None:
        """Write `alphabet.json` and the folder `language_model`, as pyctcdecode does.

        Parameters
        ----------
        filepath
            The folder for both, which is made if need be.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> build_ctcdecoder(["", "a", "b"]).save_to_dir("saved")
        """
        _folders.save_decoder(filepath, self._alphabet.dumps(), self._language_model)

    @staticmethod
    def parse_directory_contents(filepath: FilePath) -> dict[str, str | None]:
        """Find the parts of a saved decoder.

        Parameters
        ----------
        filepath
            The folder.

        Returns
        -------
        dict
            The paths of `alphabet` and `language_model`. The second may be None.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import BeamSearchDecoderCTC, build_ctcdecoder
        >>> build_ctcdecoder(["", "a", "b"]).save_to_dir("saved")
        >>> print(BeamSearchDecoderCTC.parse_directory_contents("saved")["language_model"])
        None
        """
        return _folders.decoder_files(filepath)

    @classmethod
    def load_from_dir(cls, filepath: FilePath, unigram_encoding: str | None = None) -> Self:
        """Read a decoder that this class or pyctcdecode saved.

        Parameters
        ----------
        filepath
            The folder.
        unigram_encoding
            The encoding of `unigrams.txt`. The default is UTF-8.

        Returns
        -------
        BeamSearchDecoderCTC
            The decoder, with its weights.

        Examples
        --------
        >>> import numpy as np
        >>> from ngram_fast.compat.pyctcdecode import BeamSearchDecoderCTC, build_ctcdecoder
        >>> build_ctcdecoder(["", "a", "b"]).save_to_dir("saved")
        >>> BeamSearchDecoderCTC.load_from_dir("saved").decode(np.eye(3))
        'ab'
        """
        folder = cls.parse_directory_contents(filepath)["language_model"]
        with _folders.naming(path := Path(filepath, _folders.ALPHABET)):
            alphabet = Alphabet.loads(path.read_text("utf-8-sig"))
        if folder is None or not _folders.visible_names(folder):
            return cls(alphabet)
        return cls(alphabet, LanguageModel.load_from_dir(folder, unigram_encoding))

    @classmethod
    def load_from_hf_hub(
        cls, model_id: str, cache_dir: FilePath | None = None, **kwargs: Any
    ) -> Self:
        """Download a saved decoder from the Hugging Face Hub. This needs `huggingface_hub`.

        Parameters
        ----------
        model_id
            The repository's name.
        cache_dir
            Where downloads are kept. The default is pyctcdecode's, `~/.cache/pyctcdecode`.
        **kwargs
            Passed to `huggingface_hub.snapshot_download`. By default only the decoder's own files
            are fetched.

        Returns
        -------
        BeamSearchDecoderCTC
            The decoder, with its weights.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import BeamSearchDecoderCTC
        >>> name = "patrickvonplaten/wav2vec2-base-100h-with-lm"
        >>> decoder = BeamSearchDecoderCTC.load_from_hf_hub(name)  # doctest: +SKIP
        """
        from huggingface_hub import snapshot_download

        kwargs.setdefault("allow_patterns", [_folders.ALPHABET, f"{_folders.LANGUAGE_MODEL}/*"])
        cache = cache_dir or Path.home() / ".cache/pyctcdecode"
        return cls.load_from_dir(snapshot_download(model_id, cache_dir=os.fspath(cache), **kwargs))

    def cleanup(self) -> None:
        """Let go of the language model, which otherwise lasts as long as the decoder.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
        >>> build_ctcdecoder(["", "a", "b"]).cleanup()
        """
        self.model_container.pop(self._model_key, None)
        self._last_scoring = None

    @classmethod
    def clear_class_models(cls) -> None:
        """Empty `model_container`. No decoder that exists can be used afterwards.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import BeamSearchDecoderCTC
        >>> BeamSearchDecoderCTC.clear_class_models()
        >>> BeamSearchDecoderCTC.model_container
        {}
        """
        cls.model_container.clear()

    def _register(self, language_model: AbstractLanguageModel | None) -> None:
        self._model_key = os.urandom(16)
        self._last_scoring = None
        self.model_container[self._model_key] = language_model
        weakref.finalize(self, self.model_container.pop, self._model_key, None)

    @property
    def _language_model(self) -> AbstractLanguageModel | None:
        if self._model_key not in self.model_container:
            raise UnsupportedError("this decoder has been cleaned up; make a new one")
        return self.model_container[self._model_key]

    @cached_property
    def _labels(self) -> LabelTexts:
        return LabelTexts(self._alphabet.labels, self._is_bpe)

    def _scoring(self) -> Scoring:
        """Programs put other models into `model_container`, so each call looks there."""
        model, last = self._language_model, self._last_scoring
        if last is None or last[0] is not model:
            last = self._last_scoring = model, scoring_for(model, self._labels)
        return last[1]

    def _searches(self, *options: Any) -> Searches:
        return Searches(self._labels, self._scoring(), *options)

    def __getstate__(self) -> tuple[dict[str, Any], AbstractLanguageModel | None]:
        own = vars(self).keys() - {"_model_key", "_last_scoring", "_labels"}
        return {name: vars(self)[name] for name in sorted(own)}, self._language_model

    def __setstate__(self, state: tuple[dict[str, Any], AbstractLanguageModel | None]) -> None:
        vars(self).update(state[0])
        self._register(state[1])
