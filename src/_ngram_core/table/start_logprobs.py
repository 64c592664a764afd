"""What an ARPA file lists for the n-grams that end in `<s>`.

A model never predicts `<s>`, so these numbers are kept apart from its levels, where they would
enter sums and codebooks. Only the kenlm layer and ARPA export use them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from _ngram_core.runtime.arrays import F32, U32, AnyArray
from _ngram_core.runtime.words import BOS

ID_BYTES = 4


def record_type(order: int) -> np.dtype[np.void]:
    return np.dtype([("ngram", f"S{ID_BYTES * order}"), ("logprob", "<f4")])


def _keys(ngrams: U32) -> AnyArray:
    """The id of `<s>` ends in a byte that is not 0, so padding cannot make two keys equal."""
    return np.ascontiguousarray(ngrams, ">u4").view(f"S{ID_BYTES * ngrams.shape[1]}")[:, 0]


@dataclass(frozen=True)
class StartLogprobs:
    # Of `record_type`, sorted, and never empty.
    records: AnyArray

    @classmethod
    def of(cls, parts: Sequence[tuple[U32, F32]]) -> "StartLogprobs | None":
        """Each part has some n-grams of one order, and their numbers."""
        if not parts:
            return None
        keys = np.concatenate([_keys(ngrams) for ngrams, _ in parts])
        records = np.empty(len(keys), record_type(keys.itemsize // ID_BYTES))
        records["ngram"] = keys
        records["logprob"] = np.concatenate([logprobs for _, logprobs in parts])
        return cls(records[keys.argsort()])

    @property
    def order(self) -> int:
        return int(self.records.dtype["ngram"].itemsize) // ID_BYTES

    def find(self, ngrams: U32) -> F32:
        """Return the number of each n-gram that ends in `<s>`, or -inf if it has none."""
        keys = _keys(ngrams)
        found = self.records.take(self.records["ngram"].searchsorted(keys), mode="clip")
        return np.where(found["ngram"] == keys, found["logprob"], np.float32(-np.inf))

    def after(self, context: list[int]) -> float:
        return float(self.find(np.array([[*context, BOS]], np.uint32))[0])
