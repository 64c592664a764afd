"""Context-sensitive spelling correction: the likeliest text that a typist may have meant."""

import re
from collections.abc import Callable
from heapq import nlargest
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from _ngram_core.base.errors import UnsupportedError
from _ngram_core.base.words import MARKERS
from _ngram_core.query.state import State
from ngram_fast import options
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
# Spelling the words out takes longer than correcting a sentence.
_KNOWN: WeakKeyDictionary[Model, list[str]] = WeakKeyDictionary()


def correct(model: Model, sentence: str, edit_cost: float = 2.5) -> str:
    """Return the sentence with its misspellings mended, also those that are real words.

    A word may become a known one that is up to two edits away. One edit costs `edit_cost`, in
    log10, and two cost half as much again unless they only touch vowels. Raise it to change less.
    """
    if model.unit != "word":
        raise UnsupportedError("spelling correction needs a word model")
    edit_cost = options.number("edit_cost", edit_cost, 0, 100)
    pieces = re.split(r"(\S+)", sentence)
    if (known := _KNOWN.get(model)) is None:
        known = _KNOWN[model] = model.vocabulary[len(MARKERS) : MOST_WORDS]
    match, rewrite = case_of(model), model._tokenizer.rewrite
    has_case = not sentence.isupper()
    beam: dict[State, Path] = {model.start(): (0.0, ())}
    for typed in [*pieces[1::2], "</s>"]:
        following: dict[State, Path] = {}
        for word, cost in _readings(typed, model, known, lambda w: rewrite(match(w)), has_case):
            for state, (score, words) in beam.items():
                logprob, after = model.step(state, word if word in MARKERS else match(word))
                total = score + logprob - cost * edit_cost
                if after not in following or total > following[after][0]:
                    following[after] = total, (word, words)
        beam = dict(nlargest(BEAM, following.items(), key=lambda item: item[1][0]))
    _, words = max(beam.values(), key=lambda path: path[0])[1]
    for i in range(len(pieces) - 2, 0, -2):
        pieces[i], words = words
    return "".join(pieces)


def _readings(
    typed: str, model: Model, known: list[str], normalize: Callable[[str], str], has_case: bool
) -> list[tuple[str, float]]:
    """Return what may have been meant, each with its cost in edits."""
    from rapidfuzz import process  # Slow to import.
    from rapidfuzz.distance import OSA

    if typed in MARKERS or not (parts := WORD.fullmatch(typed)):
        return [(typed, 0)]
    before, word, after = parts.groups()
    key = normalize(word)
    # Capitals mark acronyms and names, which the model cannot be expected to know.
    if has_case and not word.islower() and (not word.istitle() or key not in model.vocabulary):
        return [(typed, 0)]
    distances = process.cdist([key], known, scorer=OSA.distance, score_cutoff=2)[0]
    near = np.flatnonzero((distances > 0) & (distances <= (2 if len(word) > 3 else 1)))
    # An unknown word is probably a slip.
    readings = [(typed, float(key not in model.vocabulary))]
    # The words go by frequency, so these are the nearest and then the commonest.
    for i in near[np.argsort(distances[near], kind="stable")][:MOST_CANDIDATES]:
        if (meant := WORD.fullmatch(known[i])) and not meant[1] and not meant[3]:
            sounds_alike = VOWELS.sub("", known[i].lower()) == VOWELS.sub("", key.lower())
            edits = 1 if distances[i] == 1 or sounds_alike else 1.5
            readings.append((before + _in_case_of(word, known[i]) + after, edits))
    return readings


def _in_case_of(typed: str, word: str) -> str:
    if typed.islower() or typed[1:].islower() or len(typed) == 1:
        return word.lower() if typed.islower() else word.capitalize()
    return word.upper() if typed.isupper() else word
