"""Word and character error rates: all edits over the whole length of the references."""

from collections.abc import Callable, Iterable, Sequence

from rapidfuzz.distance import Levenshtein

from _ngram_core.base.errors import InputError

Texts = str | Iterable[str]


def _error_rate(references: Texts, found: Texts, split: Callable[[str], Sequence[str]]) -> float:
    right, guessed = (
        [split(text) for text in ([texts] if isinstance(texts, str) else texts)]
        for texts in (references, found)
    )
    if len(right) != len(guessed):
        raise InputError(f"there are {len(right)} references for {len(guessed)} transcripts")
    if not any(right):
        raise InputError("the references are empty")
    return sum(map(Levenshtein.distance, right, guessed)) / sum(map(len, right))


def wer(references: Texts, transcripts: Texts) -> float:
    return _error_rate(references, transcripts, str.split)


def cer(references: Texts, transcripts: Texts) -> float:
    """Runs of spaces count as one."""
    return _error_rate(references, transcripts, lambda text: " ".join(text.split()))
