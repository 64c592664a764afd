"""Fast n-gram language models: train, map, score and sample."""

from _ngram_core.base.errors import (
    ArpaWarning,
    DiscountWarning,
    Error,
    InputError,
    ModelFileError,
    OptionError,
    UnsupportedError,
)
from _ngram_core.query.frontend import TokenScore
from _ngram_core.query.state import State
from _ngram_core.store.vocabulary import Vocabulary
from ngram_fast.classes import train_classes
from ngram_fast.comparison import Comparison, compare, draw, tabulate
from ngram_fast.evaluation import Evaluation
from ngram_fast.loading import load
from ngram_fast.mixing import mix
from ngram_fast.model import Model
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
    "State",
    "TokenScore",
    "UnsupportedError",
    "Vocabulary",
    "compare",
    "draw",
    "load",
    "merge",
    "mix",
    "tabulate",
    "train",
    "train_arpa",
    "train_classes",
]
