"""Fast n-gram language models: train, map, score and sample."""

import os

from _ngram_core.base.errors import (
    ArpaWarning,
    DiscountWarning,
    Error,
    InputError,
    ModelFileError,
    OptionError,
    ResourceError,
    UnsupportedError,
)
from _ngram_core.embed.capsule import C_API as _C_API  # noqa: F401
from _ngram_core.query.frontend import TokenScore
from _ngram_core.query.state import State
from _ngram_core.store.vocabulary import Vocabulary
from ngram_fast.classes import train_classes
from ngram_fast.comparison import Comparison, compare, draw, tabulate
from ngram_fast.evaluation import Evaluation
from ngram_fast.loading import load
from ngram_fast.mixing import mix
from ngram_fast.model import Model
from ngram_fast.rescoring import rescore
from ngram_fast.spelling import correct
from ngram_fast.training import merge, train, train_arpa

__version__ = "0.1.0"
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
    "tabulate",
    "train",
    "train_arpa",
    "train_classes",
]


def get_include() -> str:
    """Return the folder with ngram_fast.h and ngram_fast_api.pxd."""
    return os.path.join(os.path.dirname(__file__), "include")
