"""The one form that n-grams have while a model is built."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.words import BOS
from ngram_fast.job import Job
from ngram_fast.text.corpus import Spellings


@dataclass(frozen=True)
class Level:
    """The n-grams of one order, sorted by word ids. Unigrams have a row for every word."""

    # Row r of the order below is the context of rows starts[r]:starts[r + 1].
    starts: NDArray[np.uint32]
    words: NDArray[np.uint32]
    # The row, in the order below, of the n-gram without its first word. Writers free it.
    suffixes: NDArray[np.uint32]
    counts: NDArray[np.unsignedinteger[Any]]
    # log10, for a back-off model. The top order has no back-offs.
    logprobs: NDArray[np.float32] | None = None
    backoffs: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.words)


@dataclass(frozen=True)
class Table:
    spellings: Spellings
    levels: list[Level]
    # The estimator's name and parameters. One that keeps to the counting rule has a "k".
    smoothing: dict[str, Any] = field(default_factory=dict)

    @property
    def is_backoff(self) -> bool:
        return self.levels[0].logprobs is not None

    @property
    def sentences(self) -> int:
        return int(self.levels[0].counts[BOS])

    @property
    def tokens(self) -> int:
        """How many tokens were predicted: the words and each `</s>`."""
        return int(self.levels[0].counts.sum(dtype=np.uint64)) - self.sentences


Estimator = Callable[[Table, Job], Table]
