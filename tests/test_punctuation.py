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
    is_same = split_punctuation(text) == " ".join(pattern().split(text))
    assert is_same


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=30))
def test_every_neighbourhood(texts):
    assert list(map(split_punctuation, texts)) == [" ".join(pattern().split(t)) for t in texts]
