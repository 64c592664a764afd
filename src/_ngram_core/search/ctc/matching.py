"""Putting the labels' characters and a model's words into one case and one Unicode form."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial

from _ngram_core.search.ctc.labels import Labels
from _ngram_core.search.ctc.symbol_tables import UNSPACED_SCRIPTS, script_of

Rewrite = Callable[[str], str]

# A text with fewer words in the other case than this share has one case.
STRAY_SHARE = 0.02
DOTLESS_I, DOTTED_CAPITAL_I, DOT_ABOVE = "\u0131", "\u0130", "\u0307"
TURKIC_LETTERS = "çğöşüâîûəÇĞÖŞÜÂÎÛƏ" + DOTLESS_I + DOTTED_CAPITAL_I
SIGMA, FINAL_SIGMA = "\u03c3", "\u03c2"
# Signs that people type for one another, and that Unicode does not call equivalent.
TYPED_ALIKE = {"\u2019": "'", "'": "\u2019", "\u2018": "'", "\u201c": '"', "\u201d": '"'}
# With labels for single bytes, any character can be written. These are the ones in common use
# that can stand for another: alphabets and signs, kana, and the compatibility forms.
VARIABLE_CHARACTERS = (range(0x2200), range(0x3000, 0x3100), range(0xFB00, 0xFFF0))
HANGUL_SYLLABLES, FIRST_JAMO = range(0xAC00, 0xD7A4), range(0x1100, 0x1113)

decomposed: Rewrite = partial(unicodedata.normalize, "NFD")
composed: Rewrite = partial(unicodedata.normalize, "NFC")


def whole_characters(labels: Labels) -> set[str]:
    """Return the characters that single labels write, and the space."""
    text = b" ".join(label.text for label in labels.without_blank)
    return set(text.decode(errors="ignore")) | {" "}


def has_partial_characters(labels: Labels) -> bool:
    text = b" ".join(label.text for label in labels)
    return text.decode(errors="ignore").encode() != text


def writable_characters(labels: Labels, wanted: Iterable[str]) -> set[str]:
    """Return the characters that the labels can write, and that could match any of `wanted`."""
    characters = whole_characters(labels)
    if has_partial_characters(labels):
        wanted = set(wanted)
        characters.update(wanted, *(map(chr, codes) for codes in VARIABLE_CHARACTERS))
        if any(ord(decomposed(character)[0]) in FIRST_JAMO for character in wanted):
            characters.update(map(chr, HANGUL_SYLLABLES))
    return characters


def case_of_texts(texts: Iterable[str]) -> str | None:
    """Return "upper", "lower" or "mixed"; or None for scripts that have no case."""
    cased = [text for text in texts if text.lower() != text.upper()]
    if not cased:
        return None
    for case, is_in_case in ("upper", str.isupper), ("lower", str.islower):
        if sum(not is_in_case(text) for text in cased) <= STRAY_SHARE * len(cased):
            return case
    return "mixed"


def case_of_labels(labels: Labels) -> str | None:
    return case_of_texts(label.text.decode(errors="ignore") for label in labels)


def is_turkic(texts: Sequence[str]) -> bool:
    """Whether the texts are in a language that has a dotted and a dotless i in both cases."""
    telling = sum(DOTLESS_I in text or DOTTED_CAPITAL_I in text for text in texts)
    return telling > STRAY_SHARE / 2 * len(texts)


def are_turkic(labels: Labels) -> bool:
    """Whether the labels are the alphabet of such a language, and not of many languages."""
    letters = [x for x in whole_characters(labels) if x.isalpha() and not x.isascii()]
    own = sum(letter in TURKIC_LETTERS for letter in letters)
    return is_turkic(letters) and own >= 0.8 * len(letters)


def recasing(case: str | None, turkic: bool) -> Rewrite:
    """Return what puts text into a case, with the same result for words and for their letters."""

    def upper(text: str) -> str:
        text = text.replace("i" + DOT_ABOVE, DOTTED_CAPITAL_I if turkic else "i")
        return (text.replace("i", DOTTED_CAPITAL_I) if turkic else text).upper()

    def lower(text: str) -> str:
        text = text.replace("I", DOTLESS_I) if turkic else text
        return text.lower().replace("i" + DOT_ABOVE, "i").replace(FINAL_SIGMA, SIGMA)

    return upper if case == "upper" else lower if case == "lower" else str


def common_case(labels: Labels, words: Sequence[str]) -> Rewrite:
    """Return what puts the labels and a model with these common words into one case."""
    cases = {case_of_labels(labels), case_of_texts(words)}
    if len(cases) == 1 or None in cases:
        return str
    # Capitals tell less apart: "ß" and "ss" are both "SS".
    return recasing("upper" if "upper" in cases else "lower", is_turkic(words))


def nearest_form(character: str, rewrite: Rewrite, alphabet: Container[str]) -> str:
    """Return a character in the symbols of an alphabet, or merely rewritten if that cannot be."""
    form = rewrite(character)
    if all(symbol in alphabet for symbol in form):
        return form
    plain = rewrite(unicodedata.normalize("NFKC", character))
    # An accent that the model has never seen is left to the recogniser: it scores the bare letter.
    base, *accents = list(decomposed(form) or " ")
    bare = base + "".join(x for x in accents if x in alphabet or not unicodedata.combining(x))
    for other in decomposed(form), plain, TYPED_ALIKE.get(form), bare:
        if other and all(symbol in alphabet for symbol in other):
            return other
    return form


def is_unspaced(character: str) -> bool:
    """Whether a letter or a vowel sign is of a script that has no spaces between its words."""
    return script_of(character) in UNSPACED_SCRIPTS
