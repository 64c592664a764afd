"""Fast n-gram language models: train, map, score and sample."""

from _ngram_core.base.errors import Error, InputError, ModelFileError, OptionError, UnsupportedError
from _ngram_core.query.frontend import TokenScore
from _ngram_core.query.state import State
from _ngram_core.store.vocabulary import Vocabulary
from ngram_fast.evaluation import Evaluation
from ngram_fast.model import Model, load
from ngram_fast.smoothing.kneser_ney import DiscountWarning
from ngram_fast.training import train

__version__ = "0.1.0"
__all__ = [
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
    "load",
    "train",
]
