"""Files that give each word a class, as the usual clustering tools write them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from _ngram_core.runtime.errors import InputError
from _ngram_core.text.escapes import unescape

BITS = re.compile("[01]+")
PROBABILITY = re.compile(r"0?\.\d+|0|1(?:\.0*)?|\d(?:\.\d+)?[eE]-\d+")
INDUCED_CLASS = re.compile(r"CLASS-\d+")
HEADING = re.compile(r"(?i)(word|token|term)s? (class|cluster|category|tag|label)(es|s|_?id)?")
EXPECTED = (
    "expected a word and its class (mkcls); a bit string, a word and its count (Brown "
    "clustering); or a class, perhaps a probability, and one word (SRILM)"
)

Fields = list[str]
# Returns a line's word and class, or None if the line is not in this layout.
Layout = Callable[[Fields], tuple[str, str] | None]


class Member(NamedTuple):
    """A word with its class, and where it was given, for error messages."""

    where: str
    word: str
    class_name: str


def _word_first(fields: Fields) -> tuple[str, str] | None:
    return (fields[0], fields[1]) if len(fields) == 2 else None


def _brown(fields: Fields) -> tuple[str, str] | None:
    fits = len(fields) == 3 and BITS.fullmatch(fields[0]) and fields[2].isdecimal()
    return (fields[1], fields[0]) if fits else None


def _srilm(fields: Fields) -> tuple[str, str] | None:
    fits = len(fields) == 2 or (len(fields) == 3 and PROBABILITY.fullmatch(fields[1]))
    return (fields[-1], fields[0]) if fits else None


def read_classes(lines: Iterable[tuple[int, Fields]], name: str) -> list[Member]:
    """`lines` has the number and the fields of each line. All must be in one layout."""
    layouts: list[Layout] = [_word_first, _brown, _srilm]
    rows: list[tuple[str, Fields]] = []
    for number, fields in lines:
        where = f"{name}, line {number}"
        if fields[0].startswith((";KategProblem:", "0:$,")):
            raise InputError(
                f"{where}: this is the .cats file of mkcls, in which a comma may be a word or "
                "part two words; give the file that mkcls wrote beside it, without that ending"
            )
        layouts = [layout for layout in layouts if layout(fields)]
        if not layouts:
            raise InputError(
                f"{where}: {EXPECTED}, the same on every line, but found {' '.join(fields)[:80]!r}"
            )
        rows.append((where, fields))
    if not rows:
        return []
    layout = layouts[0]
    if layout is _word_first and _has_classes_first([fields for _, fields in rows]):
        layout = _srilm
    pairs = [(where, pair) for where, fields in rows if (pair := layout(fields))]
    members = [Member(where, unescape(word), class_name) for where, (word, class_name) in pairs]
    _refuse_strays(members, layout)
    return members


def _has_classes_first(rows: list[Fields]) -> bool:
    """Of two columns, the classes are the one that repeats itself."""
    pairs = set(map(tuple, rows))
    firsts, seconds = {first for first, _ in pairs}, {second for _, second in pairs}
    if all(map(INDUCED_CLASS.fullmatch, firsts)):
        return True
    if len(seconds) < len(pairs) or len(firsts) == len(pairs):
        return False
    # A few words in lower case that are listed twice are more likely a slip.
    return 2 <= len(firsts) <= len(pairs) / 2 or not any(map(str.islower, firsts))


def _refuse_strays(members: list[Member], layout: Layout) -> None:
    """Refuse a title, a total or a column of numbers that has passed for words."""
    first, last = members[0], members[-1]
    numbered = [member.class_name.isdecimal() for member in members]
    names = [member.class_name for member in members]
    words = [member.word for member in members]
    if names.count(first.class_name) == 1 and (
        HEADING.fullmatch(f"{first.word} {first.class_name}")
        or (len(members) > 3 and not numbered[0] and all(numbered[1:]))
    ):
        raise InputError(
            f"{first.where}: this looks like a title, since {first.class_name[:80]!r} is unlike "
            "the other classes; delete the line, or give the word a class like theirs"
        )
    if last.word in ("Total", "Total:", "TOTAL") and numbered[-1] and names.count(names[-1]) == 1:
        raise InputError(f"{last.where}: this looks like a total; delete the line")
    is_one_word_a_class = len(set(names)) == len(names)
    if layout is _srilm and is_one_word_a_class and all(map(_is_number, words)):
        raise InputError(f"{first.where}: {EXPECTED}, but every line ends in two numbers")


def _is_number(word: str) -> bool:
    return word.replace(".", "", 1).isdecimal()
