"""From a model file of any kind to what queries need."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from _ngram_core.query.ngram.scorer import NgramScorer
from _ngram_core.query.scorer import Scorer
from _ngram_core.query.scorers import mixture_scorer, open_counter, open_scorer, parts_of
from _ngram_core.runtime.errors import damaged
from _ngram_core.store.container import Container
from _ngram_core.store.header import check_header
from _ngram_core.store.layout import Json
from _ngram_core.store.stores import open_vocabulary
from _ngram_core.store.vocabulary import Vocabulary
from _ngram_core.text.tokenizer import Tokenizer

SCORERS: dict[str, Callable[[Container], Scorer]] = {
    "ngram": open_scorer,
    "mixture": lambda container: mixture_scorer(parts_of(container)),
}


@dataclass(frozen=True)
class OpenModel:
    container: Container
    description: Json
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    scorer: Scorer

    @classmethod
    def of(cls, container: Container) -> "OpenModel":
        """A kind, rule or setting that this release does not know is refused, never passed over."""
        try:
            check_header(container)
            model = container.header["model"]
            tokenizer = Tokenizer.from_record(container.header["tokenizer"])
            vocabulary = open_vocabulary(container, model["vocabulary"])
            scorer = SCORERS[model["kind"]](container)
            if scorer.vocabulary_size != len(vocabulary):
                raise ValueError("the vocabulary's size is wrong")
        except (ValueError, LookupError, TypeError, OverflowError, struct.error) as error:
            raise damaged(container.name, f"its header makes no sense: {error}") from error
        return cls(container, model, tokenizer, vocabulary, scorer)

    @cached_property
    def counter(self) -> NgramScorer:
        return open_counter(self.container)
