"""Opening a model file of any kind: the table of kinds, and what each must provide."""

import unicodedata
from abc import ABC, abstractmethod
from functools import cache
from importlib import import_module
from typing import ClassVar

from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.records import Json, require, require_known
from _ngram_core.store.container import HEADER_FAULTS, Container
from _ngram_core.store.header import ModelRecord
from _ngram_core.store.stores import NO_COUNTS, open_vocabulary

# The subclass of OpenModel for each `kind` of header. It is imported when a file first needs it.
KINDS = {
    "ngram": "_ngram_core.query.ngram.kind.NgramModel",
    "mixture": "_ngram_core.query.mixture.kind.MixtureModel",
}


class OpenModel(ABC):
    """A model file that is checked and ready for queries.

    A kind of model names its `record_type` and writes `open_scorer`. The rest has defaults.
    """

    record_type: ClassVar[type[ModelRecord]]

    def __init__(self, container: Container) -> None:
        header = container.header
        self.container = container
        self.tokenizer = header.tokenizer
        self.record = self.record_type.from_json(header.model, "model")
        header.check(self.record)
        self.vocabulary = open_vocabulary(container, self.record.vocabulary)
        self.scorer = self.open_scorer()
        require(self.scorer.vocabulary_size == len(self.vocabulary), "vocabulary size")

    @staticmethod
    def of(container: Container) -> "OpenModel":
        """Open a whole file, or a mixture's component, as the kind that its header names."""
        try:
            return _opener(require_known("kind", container.header.model["kind"], KINDS))(container)
        except HEADER_FAULTS as error:
            raise container.header_error(error) from error

    @abstractmethod
    def open_scorer(self) -> Scorer:
        """Raise ValueError if the sections do not fit the record."""

    def details(self) -> Json:
        """Return what `info` says of this kind alone."""
        return {}

    @property
    def storage(self) -> str:
        """How the n-grams are stored. A kind that has none counts as an index."""
        return "index"

    @property
    def counter(self) -> Scorer:
        """A scorer whose stored values are the raw counts."""
        raise UnsupportedError(NO_COUNTS)

    def word_classes(self) -> dict[str, str]:
        raise UnsupportedError("this is not a class model")

    def info(self) -> Json:
        parameters = self.record.smoothing.to_json()
        parameters.pop("options", None)
        parameters |= parameters.pop("notes", {})
        splitting = self.tokenizer.record() | {"splitting": self.tokenizer.splitting}
        if self.tokenizer.unicode_version not in (None, unicodedata.unidata_version):
            splitting["unicode_mismatch"] = (
                f"this Python has Unicode {unicodedata.unidata_version}, so characters that only "
                "one of the two versions knows may be normalised otherwise than in training"
            )
        return {
            "order": self.scorer.order,
            "smoothing": parameters.pop("name"),
            "parameters": parameters,
            **splitting,
            "storage": self.storage,
            "vocabulary": len(self.vocabulary),
            **self.details(),
            "bytes": len(self.container.data),
            "format_version": self.container.version,
            "fingerprint": self.container.fingerprint.hex(),
        }


@cache
def _opener(kind: str) -> type[OpenModel]:
    module, _, name = KINDS[kind].rpartition(".")
    opener: type[OpenModel] = getattr(import_module(module), name)
    return opener
