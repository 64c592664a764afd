"""The words of a file, as the model spells them and back."""

from collections.abc import Iterable

from _ngram_core.text.escapes import SPECIAL, UPPER_MARKERS, escape, unescape
from _ngram_core.text.spellings import Spellings


def _all_plain(spellings: Spellings) -> bool:
    text = spellings.text.tobytes()
    return not any(special in text for special in SPECIAL)


def as_written(spellings: Spellings) -> Spellings:
    if _all_plain(spellings):
        return spellings
    return Spellings.of(map(escape, spellings.words()))


def as_meant(spellings: Spellings, listed_markers: Iterable[int]) -> Spellings:
    """`<UNK>`, `<S>` and `</S>` are the markers, unless the file also has them in lower case."""
    if _all_plain(spellings):
        return spellings
    aliases = {marker: marker.lower() for marker in UPPER_MARKERS}
    for marker in listed_markers:
        aliases.pop(UPPER_MARKERS[marker], None)
    return Spellings.of(aliases.get(word) or unescape(word) for word in spellings.words())
