"""The API of pyctcdecode 0.5.0. After `install()`, `import pyctcdecode` gives this package."""

import sys

from ngram_fast.compat import kenlm
from ngram_fast.compat.pyctcdecode import alphabet, constants, decoder, language_model
from ngram_fast.compat.pyctcdecode._metadata import announce_version
from ngram_fast.compat.pyctcdecode.alphabet import Alphabet
from ngram_fast.compat.pyctcdecode.decoder import BeamSearchDecoderCTC, build_ctcdecoder
from ngram_fast.compat.pyctcdecode.language_model import LanguageModel

__all__ = ["Alphabet", "BeamSearchDecoderCTC", "LanguageModel", "build_ctcdecoder", "install"]


def install() -> None:
    """Make `import pyctcdecode` give this package, and `import kenlm` the kenlm layer.

    Call it before importing transformers, or any other package that looks for those two.

    Examples
    --------
    >>> import numpy as np
    >>> import ngram_fast.compat.pyctcdecode
    >>> ngram_fast.compat.pyctcdecode.install()
    >>> from pyctcdecode import build_ctcdecoder
    >>> build_ctcdecoder(["", "a", "b"]).decode(np.eye(3)[[1, 0, 2]])
    'ab'
    """
    kenlm.install()
    sys.modules["pyctcdecode"] = sys.modules[__name__]
    for module in alphabet, constants, decoder, language_model:
        sys.modules[module.__name__.removeprefix("ngram_fast.compat.")] = module
    announce_version()
