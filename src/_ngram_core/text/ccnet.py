"""How CCNet rewrites a document before SentencePiece splits it. Its models expect exactly this."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from _ngram_core.runtime import options

# In the order in which they apply.
STEPS = ("lower", "accents", "digits", "ascii-punctuation", "controls")
RECIPES = {"ccnet": STEPS, "none": ()}

# Each replacement, and the characters that it replaces. Many of them look alike, hence the numbers.
ASCII_PUNCTUATION = {
    "!": "\uff01",
    # The last is the wide digit 1. Where digits become 0, none is left for this step.
    '"': "\u00ab\u00bb\u201c\u201d\u201e\u300a\u300b\u300c\u300d\uff11",
    "%": "\uff05",
    "'": "\u00b4\u2019",
    "(": "\uff08",
    ")": "\uff09",
    ",": "\u3001\uff0c",
    "-": "\u2013\u2501\u25ba",
    " - ": "\u2014",
    ".": "\u3002",
    ". ": "\uff0e",
    "...": "\u2026",
    ":": "\u2236\uff1a",
    ";": "\uff1b",
    "<": "\u3008",
    ">": "\u3009",
    "?": "\uff1f",
    "[": "\u3010",
    "]": "\u3011",
    "~": "\uff5e",
}


def choose_steps(names: str | Iterable[str]) -> tuple[str, ...]:
    """Take a list of steps and recipes, or their names joined by commas."""
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    chosen: set[str] = set()
    for name in options.items("normalize", names):
        chosen.update(RECIPES.get(options.choice("normalize", name, [*RECIPES, *STEPS]), [name]))
    return tuple(step for step in STEPS if step in chosen)


def normalize(text: str, steps: tuple[str, ...]) -> str:
    """Rewrite a whole document. Line breaks are controls, so that step leaves a single line."""
    if not steps:
        return text
    text = text.strip()
    if "lower" in steps:
        text = text.lower()
    if "accents" in steps:
        text = unicodedata.normalize("NFD", text)
    return text.translate(_replacements(steps))


class _Replacements(dict[int, str | None]):
    """A table for `str.translate`. It fills as it is used, since all of Unicode would take long."""

    def __init__(self, steps: tuple[str, ...]) -> None:
        self._steps = steps

    def __missing__(self, code: int) -> str | None:
        return self.setdefault(code, self._replacement(chr(code)))

    def _replacement(self, character: str) -> str | None:
        category = unicodedata.category(character)
        if category == "Mn" and "accents" in self._steps:
            return None
        if category == "Nd" and "digits" in self._steps:
            return "0"
        if category == "Cc" and "controls" in self._steps:
            return None
        if "ascii-punctuation" in self._steps:
            for replacement, replaced in ASCII_PUNCTUATION.items():
                if character in replaced:
                    return replacement
        return character


_replacements = cache(_Replacements)
