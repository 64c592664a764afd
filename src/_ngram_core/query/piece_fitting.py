"""Holding a SentencePiece model against a language model, since a wrong pair still gives figures.

Neither file says how its training text was normalised, but the commonest pieces show it.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.words import MARKERS
from _ngram_core.text import ccnet
from _ngram_core.text.pieces import PieceSplitter

EXAMINED_WORDS = 5000
# The rest may be text that SentencePiece had no piece for.
LEAST_SHARE_OF_PIECES = 0.9
# SentencePiece normalises after CCNet, and brings back a few capitals, as in the Celsius sign.
MOST_STRAY_SHARE = 0.02
# It also makes digits of superscripts. In text that keeps its digits, most are not 0.
MOST_STRAY_SHARE_OF_DIGITS = 0.5
# And it splits these marks off the Thai and Lao vowel "am".
STRAY_MARKS = "\u0e4d\u0ecd"
BYTE_PIECE = re.compile(r"<0x[0-9A-F]{2}>")
DIGIT, DIGIT_BUT_ZERO = re.compile(r"\d"), re.compile(r"[^\D0]")


def fitted_splitter(splitter: PieceSplitter, models: dict[str, OpenModel]) -> PieceSplitter:
    """Return a splitter that writes what these models, which go by their keys, were trained on."""
    splitter = replace(splitter, as_ids=any(model.tokenizer.integers for model in models.values()))
    pieces = [_common_pieces(splitter, model, name) for name, model in models.items()]
    if splitter.steps is not None:
        return splitter
    first, *others = map(_steps_shown, pieces)
    if any(other != first for other in others):
        raise OptionError(
            "the models' pieces show that their texts were normalised differently; train both "
            "on text that is prepared alike, or name the steps with normalize= (--normalize)"
        )
    return replace(splitter, steps=first)


def _common_pieces(splitter: PieceSplitter, model: OpenModel, name: str) -> list[tuple[str, float]]:
    """Return the model's likeliest words as pieces, each with its probability."""
    if model.tokenizer.unit == "char":
        raise OptionError(f"{name} is one of characters, not of the pieces of {splitter.file_name}")
    probabilities = 10 ** model.scorer.unigrams()[len(MARKERS) :]
    likeliest = np.argsort(-probabilities, kind="stable")[:EXAMINED_WORDS]
    pieces, strangers = [], []
    for index in likeliest.tolist():
        word = model.vocabulary[len(MARKERS) + index]
        if (piece := splitter.piece_for(word)) is None:
            strangers.append(word)
        else:
            pieces.append((piece, float(probabilities[index])))
    if sum(p for _, p in pieces) < LEAST_SHARE_OF_PIECES * probabilities[likeliest].sum():
        raise OptionError(
            f"{name} was not trained on the pieces of {splitter.file_name}, which lacks its common "
            f"words {', '.join(map(repr, strangers[:3]))}; name the SentencePiece model that split "
            "its training text"
        )
    return [(piece, p) for piece, p in pieces if not BYTE_PIECE.fullmatch(piece)]


def _steps_shown(pieces: list[tuple[str, float]]) -> tuple[str, ...]:
    """Return CCNet's steps, unless the pieces show that the text did not go through them."""

    def mass(is_wanted: Callable[[str], object]) -> float:
        return sum(probability for piece, probability in pieces if is_wanted(piece))

    with_case = mass(lambda piece: piece.lower() != piece.upper())
    keeps_case = mass(lambda piece: piece != piece.lower()) > MOST_STRAY_SHARE * with_case
    keeps_accents = mass(_has_accent) > MOST_STRAY_SHARE * mass(bool)
    with_digits = mass(DIGIT.search)
    keeps_digits = mass(DIGIT_BUT_ZERO.search) > MOST_STRAY_SHARE_OF_DIGITS * with_digits
    if not (keeps_case or keeps_accents or keeps_digits):
        return ccnet.STEPS
    if with_digits and not keeps_digits:
        left_out = ("lower", "accents") if keeps_case else ("accents",)
        likely = ",".join(step for step in ccnet.STEPS if step not in left_out)
        raise OptionError(
            "the model's pieces show that its text went through only some of CCNet's "
            f"normalisation; name the steps with normalize= (--normalize), probably {likely}"
        )
    return () if keeps_case else ("lower",)


def _has_accent(piece: str) -> bool:
    characters = set(unicodedata.normalize("NFD", piece)).difference(STRAY_MARKS)
    return "Mn" in map(unicodedata.category, characters)
