"""Fast n-gram language models: train, map, score and sample.

`train` makes a `Model` from text, and `load` opens a saved one or another toolkit's. The speech and
OCR decoder is in `ngram_fast.decode`, and `ngram_fast.compat` has the APIs of other packages.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from _ngram_core.runtime.errors import (
    ArpaWarning,
    DiscountWarning,
    Error,
    InputError,
    ModelFileError,
    OptionError,
    ResourceError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from _ngram_core.query.frontend import TokenScore
    from _ngram_core.query.state import State
    from _ngram_core.store.vocabulary import Vocabulary
    from ngram_fast.classes import train_classes
    from ngram_fast.comparison import Comparison, compare, draw, tabulate
    from ngram_fast.evaluation import Evaluation
    from ngram_fast.filtering import score_documents
    from ngram_fast.loading import load
    from ngram_fast.mixing import mix
    from ngram_fast.model import Model
    from ngram_fast.rescoring import rescore
    from ngram_fast.spelling import correct
    from ngram_fast.training import merge, train, train_arpa

__version__ = "0.3.0"
__all__ = [
    "ArpaWarning",
    "Comparison",
    "DiscountWarning",
    "Error",
    "Evaluation",
    "InputError",
    "Model",
    "ModelFileError",
    "OptionError",
    "ResourceError",
    "State",
    "TokenScore",
    "UnsupportedError",
    "Vocabulary",
    "compare",
    "correct",
    "draw",
    "get_include",
    "load",
    "merge",
    "mix",
    "rescore",
    "score_documents",
    "tabulate",
    "train",
    "train_arpa",
    "train_classes",
]


def get_include() -> str:
    """Return the folder to add to the include path of an extension that uses the C API.

    Returns
    -------
    str
        The folder that holds `ngram_fast.h` for C and C++, and `ngram_fast_api.pxd` for Cython.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from pathlib import Path
    >>> Path(ng.get_include(), "ngram_fast.h").is_file()
    True
    """
    return os.path.join(os.path.dirname(__file__), "include")


# Each is imported when it is first used, so a program pays only for what it needs.
_HOMES = {
    "_ngram_core.query.frontend": ["TokenScore"],
    "_ngram_core.query.state": ["State"],
    "_ngram_core.store.vocabulary": ["Vocabulary"],
    "ngram_fast.classes": ["train_classes"],
    "ngram_fast.comparison": ["Comparison", "compare", "draw", "tabulate"],
    "ngram_fast.evaluation": ["Evaluation"],
    "ngram_fast.filtering": ["score_documents"],
    "ngram_fast.loading": ["load"],
    "ngram_fast.mixing": ["mix"],
    "ngram_fast.model": ["Model"],
    "ngram_fast.rescoring": ["rescore"],
    "ngram_fast.spelling": ["correct"],
    "ngram_fast.training": ["merge", "train", "train_arpa"],
    "_ngram_core.embed.capsule": ["_C_API"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(module), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
