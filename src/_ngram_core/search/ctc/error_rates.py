"""Word and character error rates: all edits over the whole length of the references."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from _ngram_core.runtime.errors import InputError

Texts = str | Iterable[str]
Split = Callable[[str], Sequence[str]]


def wer(references: Texts, transcripts: Texts) -> float:
    """Return the word error rate. Words are split at white space, and must match exactly.

    Parameters
    ----------
    references : str or list of str
        The right text, or one for each transcript.
    transcripts : str or list of str
        What was recognised.

    Returns
    -------
    float
        The words inserted, deleted or replaced in all the texts, divided by the number of words in
        the references. It can be above 1.

    Examples
    --------
    >>> from ngram_fast.decode import wer
    >>> wer("the cat sat down", "the cat sad down")
    0.25
    """
    edits, length = _edits(references, transcripts, str.split)
    return sum(edits) / length


def cer(references: Texts, transcripts: Texts) -> float:
    """Return the character error rate. A run of white space between words is one character.

    Parameters
    ----------
    references : str or list of str
        The right text, or one for each transcript.
    transcripts : str or list of str
        What was recognised.

    Returns
    -------
    float
        The characters inserted, deleted or replaced in all the texts, divided by the number of
        characters in the references. It can be above 1.

    Examples
    --------
    >>> from ngram_fast.decode import cer
    >>> cer(["a cat", "a dog"], ["a cat", "a fog"])
    0.1
    """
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
