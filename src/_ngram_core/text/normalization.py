"""The optional rewriting of text before it is split."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.text.punctuation import split_punctuation

Rewrite = Callable[[str], str]

OTHER_SPACES = re.compile(r"[^\S \n]|\u200b")
DIGIT = re.compile(r"\d")


def _upper(text: str) -> str:
    text = text.upper()
    for marker in "<S>", "</S>", "<UNK>":
        text = text.replace(marker, marker.lower())
    return text


# In the order in which they apply.
STEPS: dict[str, Rewrite] = {
    "nfc": partial(unicodedata.normalize, "NFC"),
    "nfkc": partial(unicodedata.normalize, "NFKC"),
    "spaces": partial(OTHER_SPACES.sub, " "),
    "lower": str.lower,
    "upper": _upper,
    "punctuation": partial(split_punctuation, unicode_rules=True),
    "digits": partial(DIGIT.sub, "0"),
}
# The steps under each way of splitting.
SPLITTINGS = {
    "unicode": STEPS,
    "ascii": STEPS | {"punctuation": partial(split_punctuation, unicode_rules=False)},
}


def choose_steps(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Take a list, or names joined by commas."""
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    listed = options.items("normalize", names or ())
    chosen = {options.choice("normalize", name, STEPS) for name in listed}
    if chosen >= {"lower", "upper"}:
        raise OptionError("normalize takes lower or upper, not both")
    return tuple(name for name in STEPS if name in chosen)


def normalizer(names: tuple[str, ...], splitting: str = "unicode") -> Rewrite | None:
    steps = [SPLITTINGS[splitting][name] for name in names]

    def normalize(text: str) -> str:
        for step in steps:
            text = step(text)
        return text

    return normalize if len(steps) > 1 else next(iter(steps), None)
