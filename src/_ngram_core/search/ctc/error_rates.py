"""Word and character error rates: all edits over the whole length of the references."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from _ngram_core.runtime.errors import InputError

Texts = str | Iterable[str]
Split = Callable[[str], Sequence[str]]


def wer(references: Texts, transcripts: Texts) -> float:
    """Return the word error rate of one transcript, or of a list of them."""
    edits, length = _edits(references, transcripts, str.split)
    return sum(edits) / length


def cer(references: Texts, transcripts: Texts) -> float:
    """Return the character error rate. Runs of spaces count as one."""
    edits, length = _edits(references, transcripts, characters)
    return sum(edits) / length


def characters(text: str) -> str:
    return " ".join(text.split())


def edit_shares(references: Texts, transcripts: Texts, split: Split) -> NDArray[np.float64]:
    """Return what each transcript adds to the error rate."""
    edits, length = _edits(references, transcripts, split)
    return np.array([count / length for count in edits])


def _edits(references: Texts, transcripts: Texts, split: Split) -> tuple[list[int], int]:
    """Return each transcript's number of edits, and the whole length of the references."""
    right, guessed = (
        [split(text) for text in ([texts] if isinstance(texts, str) else texts)]
        for texts in (references, transcripts)
    )
    if len(right) != len(guessed):
        raise InputError(f"there are {len(right)} references for {len(guessed)} transcripts")
    if not any(right):
        raise InputError("the references are empty")
    return list(map(Levenshtein.distance, right, guessed)), sum(map(len, right))
