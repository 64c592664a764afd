"""The compiled splitter, against a regular expression."""

import re
import unicodedata
from functools import cache
from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from _ngram_core.text.punctuation import split_punctuation

PIECES = [*" \n\xa0\ufeff'\u2019-.,_<>a1\u0661\xbd\u0301\u200d!\U0001f600", "<s>", "</s>", "<unk>"]


@cache
def pattern():
    """Matches a marker, or a character that is not part of a word."""
    # Accents, vowel signs and joiners belong to their word, but \w leaves them out.
    in_word = (
        unicodedata.category(chr(code)) in ("Mn", "Mc", "Me", "Cf") for code in range(1 << 17)
    )
    ranges, code = "", 0
    for wanted, run in groupby(in_word):
        first, code = code, code + len(list(run))
        ranges += f"{chr(first)}-{chr(code - 1)}" if wanted else ""
    marker = r"(?<![^\s\ufeff])<(?:/?s|unk)>(?!\S)"
    inside_word = r"(?<=\w)['\u2019-](?=\w)|(?<=\d)[.,](?=\d)"
    return re.compile(rf"(?=[^\w\s]|_)({marker}|(?!{inside_word})[^{ranges}])")


def test_every_character():
    text = "".join(
        f"a{chr(code)}-1.{chr(code)}" for code in [*range(0x20100), *range(0xE0000, 0xE0200)]
    )
    is_same = split_punctuation(text, False) == " ".join(pattern().split(text))
    assert is_same


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=30))
def test_every_neighbourhood(texts):
    for text in texts:
        assert split_punctuation(text, False) == " ".join(pattern().split(text))


def test_a_joiner_stays_after_every_mark():
    marks = [chr(code) for code in range(0x110000) if unicodedata.category(chr(code))[0] == "M"]
    for joiner in "-'\u2019\u2010\u2011":
        text = " ".join(f"a{mark}{joiner}b{mark}{mark}{joiner}c" for mark in marks)
        is_same = split_punctuation(text, True) == text
        assert is_same


@given(st.lists(st.text(" -'!a1\u0301\u093e\u200d", max_size=8), min_size=30))
def test_marks_change_nothing_about_their_neighbours(texts):
    def unmarked(text):
        return re.sub("[\u0301\u093e\u200d]", "", text)

    for text in texts:
        assert unmarked(split_punctuation(text, True)) == " ".join(pattern().split(unmarked(text)))
