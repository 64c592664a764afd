"""What a recogniser's labels mean."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Number

from _ngram_core.base.errors import OptionError
from ngram_fast import options

# The marks that start a word in SentencePiece and in byte-level BPE.
PIECE_SPACES = "\u2581\u0120"
DELIMITERS = (" ", "|", "<space>", "<sp>", "[SPACE]")
BLANKS = ("<pad>", "[PAD]", "<blank>", "<blk>")
WORDPIECE_JOINER = "##"
CONTROL = re.compile(r"</?[A-Za-z_]+\d*>|<\|[^|]+\|>|\[(PAD|UNK|CLS|SEP|MASK|unused\d+)\]|")


@dataclass(frozen=True)
class Label:
    name: str
    # What it adds to the transcript, or None for the blank and control labels.
    text: str | None
    starts_word: bool = False


def by_column(names: Sequence[str] | Mapping[str, int]) -> list[str]:
    if isinstance(names, Mapping):
        free = set(range(len(names)))
        for name, column in names.items():
            if not isinstance(column, Number) or column not in free:
                raise OptionError(
                    f"labels must map to the columns 0 to {len(names) - 1}, one each, "
                    f"but {name!r} maps to {reprlib.repr(column)}"
                )
            free.remove(column)
        names = sorted(names, key=names.__getitem__)
    names = options.items("labels", list(names) if isinstance(names, str) else names)
    if len(names) < 2 or not all(isinstance(name, str) for name in names):
        raise OptionError("labels must be two or more strings, one for each column")
    return [str(name) for name in names]


def read_labels(
    names: Sequence[str] | Mapping[str, int], blank: int, delimiter: str | None
) -> list[Label]:
    names = by_column(names)
    blank = options.integer("blank", blank, -len(names), len(names) - 1) % len(names)
    spoken = {name for i, name in enumerate(names) if i != blank}
    named = [name for name in BLANKS if name in spoken]
    if named and (names[blank] in DELIMITERS or re.fullmatch(r"[A-Za-z']", names[blank])):
        raise OptionError(
            f"blank={blank} is {names[blank]!r}; you probably mean blank={names.index(named[0])}"
        )
    if delimiter is not None and delimiter not in spoken:
        raise OptionError(f"the delimiter, {delimiter!r}, is not among the labels")
    sentencepiece = any(
        name[:1] == PIECE_SPACES[0] or (name[:1] == PIECE_SPACES[1] and name[1:]) for name in spoken
    )
    wordpiece = any(name.startswith(WORDPIECE_JOINER) and name.strip("#") for name in spoken)
    if delimiter is None and not sentencepiece and not wordpiece:
        delimiter = next((name for name in DELIMITERS if name in spoken), None)

    def meaning(name: str) -> Label:
        if name == delimiter or name.isspace():
            return Label(name, "", True)
        if CONTROL.fullmatch(name):
            return Label(name, None)
        if sentencepiece:
            return Label(name, name.lstrip(PIECE_SPACES), name[0] in PIECE_SPACES)
        joins = name.startswith(WORDPIECE_JOINER) and len(name) > 2
        return Label(name, name[2:] if wordpiece and joins else name, wordpiece and not joins)

    return [Label(name, None) if i == blank else meaning(name) for i, name in enumerate(names)]
