"""Words in files that set words apart by spaces: ARPA, counts and word lists.

White space and NUL in a word become Unicode's control pictures, so a space is U+2420. The picture
for escape, U+241B, goes before a word's own pictures, and before a word that would pass for a
marker.
"""

import re

from _ngram_core.runtime.words import MARKERS

ESCAPE = "\u241b"
PICTURES = {chr(code): chr(0x2400 + code) for code in b"\0\t\n\v\f\r "}
UPPER_MARKERS = [marker.upper() for marker in MARKERS]
# What the UTF-8 of a word that needs a closer look holds.
SPECIAL = [b"\xe2\x90", *map(str.encode, [*PICTURES, *UPPER_MARKERS])]

_WRITTEN = str.maketrans(PICTURES | {own: ESCAPE + own for own in [*PICTURES.values(), ESCAPE]})
_MEANT = {picture: character for character, picture in PICTURES.items()}
_ESCAPED = re.compile(f"{ESCAPE}(.)|[{''.join(_MEANT)}]")


def escape(word: str) -> str:
    return ESCAPE + word if word in UPPER_MARKERS else word.translate(_WRITTEN)


def unescape(word: str) -> str:
    return _ESCAPED.sub(lambda match: match[1] or _MEANT[match[0]], word)
