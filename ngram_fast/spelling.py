"""Context-sensitive spelling correction: the likeliest text that a typist may have meant."""

import re
from collections.abc import Callable
from functools import lru_cache
from heapq import nlargest
from typing import Any
from weakref import WeakKeyDictionary

from _ngram_core.query.state import State
from _ngram_core.runtime import options
from _ngram_core.runtime.errors import UnsupportedError
from _ngram_core.runtime.words import MARKERS
from ngram_fast.casing import case_of
from ngram_fast.model import Model

# A word, and the punctuation around it. Anything else, such as a number, is left alone.
WORD = re.compile(r"(\W*)([^\W\d_]+(?:'[^\W\d_]+)?)(\W*)")
VOWELS = re.compile("[aeiou']")
MOST_WORDS = 100_000
MOST_CANDIDATES = 60
BEAM = 12
# A hypothesis: its log10, and its words as a linked list that runs backwards.
Path = tuple[float, tuple[Any, ...]]
# Gives the words within so many edits of one, each with its edits: the nearest, then the commonest.
Neighbours = Callable[[str, int], list[tuple[str, int]]]
# Spelling the words out takes longer than correcting a sentence.
_KNOWN: WeakKeyDictionary[Model, Neighbours] = WeakKeyDictionary()


def correct(model: Model, sentence: str, edit_cost: float = 2.5) -> str:
    """Mend a sentence's misspellings, also those that happen to be real words.

    A word may become any of the model's 100,000 commonest that is up to two edits away, or one
    edit if it has up to three letters. Acronyms and unknown capitalised words are left alone.

    Parameters
    ----------
    model : Model
        A model of words, at best trained with `normalize="lower,punctuation"`.
    sentence : str
        The text as it was typed.
    edit_cost : float
        What one edit costs, in log10. Two cost half as much again, unless they only touch vowels.
        Raise it to change fewer words.

    Returns
    -------
    str
        The likeliest sentence that was meant, with the spacing, case and punctuation as typed.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> ng.correct(model, "The cta sat")
    'The cat sat'
    """
    match, rewrite = case_of(model), model._tokenizer.rewrite
    if model.unit != "word" or model._tokenizer.integers:
        raise UnsupportedError("spelling correction needs a word model")
    edit_cost = options.number("edit_cost", edit_cost, 0, 100)
    pieces = re.split(r"(\S+)", sentence)
    if (known := _KNOWN.get(model)) is None:
        known = _KNOWN[model] = _neighbours_among(model.vocabulary[len(MARKERS) : MOST_WORDS])
    has_case, cap = not sentence.isupper(), model._unknown_word_cap
    beam: dict[State, Path] = {model.start(): (0.0, ())}
    for typed in [*pieces[1::2], "</s>"]:
        following: dict[State, Path] = {}
        for word, cost in _readings(typed, model, known, lambda w: rewrite(match(w)), has_case):
            ids = model._ids([word if word in MARKERS else match(word)]).tolist()
            for state, (score, words) in beam.items():
                total, after = score - cost * edit_cost, state
                for token in ids:
                    logprob, after = cap.step(model.step, after, token)
                    total += logprob
                if after not in following or total > following[after][0]:
                    following[after] = total, (word, words)
        beam = dict(nlargest(BEAM, following.items(), key=lambda item: item[1][0]))
    _, words = max(beam.values(), key=lambda path: path[0])[1]
    for i in range(len(pieces) - 2, 0, -2):
        pieces[i], words = words
    return "".join(pieces)


def _neighbours_among(words: list[str]) -> Neighbours:
    from rapidfuzz import process  # Slow to import.
    from rapidfuzz.distance import OSA

    @lru_cache(1 << 12)
    def neighbours(word: str, edits: int) -> list[tuple[str, int]]:
        found = process.extract(
            word, words, scorer=OSA.distance, score_cutoff=edits, limit=MOST_CANDIDATES + 1
        )
        return [(other, int(distance)) for other, distance, _ in found if distance][
            :MOST_CANDIDATES
        ]

    return neighbours


def _readings(
    typed: str, model: Model, known: Neighbours, normalize: Callable[[str], str], has_case: bool
) -> list[tuple[str, float]]:
    """Return what may have been meant, each with its cost in edits."""
    if typed in MARKERS or not (parts := WORD.fullmatch(typed)):
        return [(typed, 0)]
    before, word, after = parts.groups()
    key = normalize(word)
    # Capitals mark acronyms and names, which the model cannot be expected to know.
    if has_case and not word.islower() and (not word.istitle() or key not in model.vocabulary):
        return [(typed, 0)]
    # An unknown word is probably a slip.
    readings = [(typed, float(key not in model.vocabulary))]
    for other, distance in known(key, 2 if len(word) > 3 else 1):
        if (meant := WORD.fullmatch(other)) and not meant[1] and not meant[3]:
            sounds_alike = VOWELS.sub("", other.lower()) == VOWELS.sub("", key.lower())
            edits = 1 if distance == 1 or sounds_alike else 1.5
            readings.append((before + _in_case_of(word, other) + after, edits))
    return readings


def _in_case_of(typed: str, word: str) -> str:
    if typed.islower() or typed[1:].islower() or len(typed) == 1:
        return word.lower() if typed.islower() else word.capitalize()
    return word.upper() if typed.isupper() else word
