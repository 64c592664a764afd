"""A model with its unigrams: the large part of a `LanguageModel`, which its copies share."""

import multiprocessing
import os
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from _ngram_core.runtime.errors import ModelFileError
from _ngram_core.search.ctc.wordwise.tables import Vocabularies
from ngram_fast.compat import kenlm

_OPEN: "WeakValueDictionary[tuple[bytes, str, str], SharedModel]" = WeakValueDictionary()
# A pool's worker drops each task when it is done, and would load the model again for the next.
_KEPT_IN_WORKER: "deque[SharedModel]" = deque(maxlen=4)


class SharedModel:
    """It pickles as its path and its unigrams, and is loaded again only where it is not open.

    That happens at its first use, since an error in unpickling would hang a pool of processes.
    `listing` has the unigrams in order, each with a newline.
    """

    def __init__(self, path: bytes, fingerprint: str, listing: str) -> None:
        self.path, self.fingerprint, self.listing = path, fingerprint, listing

    @staticmethod
    def of(model: kenlm.Model, unigrams: Iterable[str]) -> "SharedModel":
        known = sorted({word for word in unigrams if word and word in model})
        listing = "".join(word + "\n" for word in known)
        shared = _shared(model.path, model._model.fingerprint, listing)
        vars(shared).setdefault("model", model)
        return shared

    @cached_property
    def model(self) -> kenlm.Model:
        model = kenlm.Model(self.path)
        if model._model.fingerprint != self.fingerprint:
            path = os.fsdecode(self.path)
            raise ModelFileError(f"{path} now holds another model than the one that was pickled")
        if multiprocessing.parent_process() is not None:
            _KEPT_IN_WORKER.append(self)
        return model

    @cached_property
    def unigrams(self) -> frozenset[str]:
        return frozenset(self.listing.split("\n")[:-1])

    @cached_property
    def prefixes(self) -> frozenset[str]:
        return frozenset(word[:size] for word in self.unigrams for size in range(len(word) + 1))

    @cached_property
    def vocabularies(self) -> Vocabularies:
        return vocabularies_of([self])

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.path, self.fingerprint, self.listing)


def _shared(path: bytes, fingerprint: str, listing: str) -> SharedModel:
    return _OPEN.setdefault((path, fingerprint, listing), SharedModel(path, fingerprint, listing))


def vocabularies_of(models: Iterable[SharedModel]) -> Vocabularies:
    return Vocabularies([(list(each.model.vocabulary), each.unigrams) for each in models])


def rewrites_words(model: kenlm.Model) -> bool:
    """Whether a word may stand for tokens that are spelled otherwise."""
    tokenizer = model._model._tokenizer
    return bool(tokenizer.normalize or tokenizer.integers)
