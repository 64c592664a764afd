"""Building a decoder from labels and a model's path, and the types of its results."""

import os
from collections.abc import Iterable
from contextlib import suppress

from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.words import MARKERS
from _ngram_core.text.sources import FilePath
from ngram_fast.compat import kenlm
from ngram_fast.compat.pyctcdecode._beam_decoder import (
    BeamSearchDecoderCTC,
    LMState,
    OutputBeamMPSafe,
)
from ngram_fast.compat.pyctcdecode._searching import (
    Frames,
    OutputBeam,
    WordFrames,
)
from ngram_fast.compat.pyctcdecode._shared_model import rewrites_words
from ngram_fast.compat.pyctcdecode.alphabet import Alphabet, verify_alphabet_coverage
from ngram_fast.compat.pyctcdecode.constants import (
    DEFAULT_ALPHA,
    DEFAULT_BETA,
    DEFAULT_SCORE_LM_BOUNDARY,
    DEFAULT_UNK_LOGP_OFFSET,
)
from ngram_fast.compat.pyctcdecode.language_model import (
    LanguageModel,
    load_unigram_set_from_arpa,
)

__all__ = [
    "BeamSearchDecoderCTC",
    "Frames",
    "LMState",
    "OutputBeam",
    "OutputBeamMPSafe",
    "WordFrames",
    "build_ctcdecoder",
]


def build_ctcdecoder(
    labels: Iterable[str],
    kenlm_model_path: FilePath | None = None,
    unigrams: Iterable[str] | None = None,
    alpha: float = DEFAULT_ALPHA,
    beta: float = DEFAULT_BETA,
    unk_score_offset: float = DEFAULT_UNK_LOGP_OFFSET,
    lm_score_boundary: bool = DEFAULT_SCORE_LM_BOUNDARY,
) -> BeamSearchDecoderCTC:
    """Make a decoder from a recogniser's labels and a language model's file.

    Parameters
    ----------
    labels
        The name of each column, as `Alphabet.build_alphabet` reads them.
    kenlm_model_path
        An ARPA file, a KenLM binary or a model file. With None, there is no language model.
    unigrams
        The words that count as known. By default they come from the model.
    alpha
        Multiplies each word's log probability.
    beta
        Is added for each word.
    unk_score_offset
        Is added to the log10 probability of an unknown word.
    lm_score_boundary
        Whether a text starts after `<s>` and ends with `</s>`.

    Returns
    -------
    BeamSearchDecoderCTC
        The decoder.

    Examples
    --------
    >>> import numpy as np
    >>> import ngram_fast as ng
    >>> from ngram_fast.compat.pyctcdecode import build_ctcdecoder
    >>> ng.train(["a cat", "a cab"], 2, "witten-bell").save("lm.ngf")
    >>> frames = np.eye(6)[[2, 1, 3, 2, 5]]
    >>> frames[2, [3, 4]] = 0.6, 0.4  # "b" or "c"
    >>> build_ctcdecoder(["", *" abct"]).decode(frames)
    'a bat'
    >>> build_ctcdecoder(["", *" abct"], "lm.ngf").decode(frames)
    'a cat'
    """
    alphabet = Alphabet.build_alphabet(labels)
    if kenlm_model_path is None:
        return BeamSearchDecoderCTC(alphabet)
    model = kenlm.Model(kenlm_model_path)
    words = _default_unigrams(model) if unigrams is None else unigrams
    weighted = LanguageModel(model, words, alpha, beta, unk_score_offset, lm_score_boundary)
    if not rewrites_words(model):
        verify_alphabet_coverage(alphabet, weighted._unigram_set - set(MARKERS))
    return BeamSearchDecoderCTC(alphabet, weighted)


def _default_unigrams(model: kenlm.Model) -> Iterable[str]:
    path = os.fsdecode(model.path)
    listed: set[str] = set()
    if path.endswith(".arpa"):
        # The model has loaded, so this only fails for a binary or compressed file of such a name.
        with suppress(InputError):
            listed = load_unigram_set_from_arpa(path)
    words = list(listed or model.vocabulary)
    if rewrites_words(model):
        # A model that folds case knows these too.
        words += [*map(str.upper, words), *map(str.capitalize, words)]
    return words
