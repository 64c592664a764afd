"""What a recogniser's labels mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from _ngram_core.base.errors import OptionError
from ngram_fast import options

SENTENCEPIECE_SPACE = "\u2581"
WORDPIECE_JOINER = "##"
CONTROL = re.compile(r"</?[A-Za-z_]+\d*>|<\|[^|]+\|>|\[(PAD|UNK|CLS|SEP|MASK|unused\d+)\]|")


@dataclass(frozen=True)
class Label:
    name: str
    # What it adds to the transcript, or None for the blank and control labels.
    text: str | None
    starts_word: bool = False


def read_labels(names: Sequence[str], blank: int, delimiter: str | None) -> list[Label]:
    names = options.items("labels", list(names) if isinstance(names, str) else names)
    if len(names) < 2 or not all(isinstance(name, str) for name in names):
        raise OptionError("labels must be two or more strings, one for each column")
    names = [str(name) for name in names]
    blank = options.integer("blank", blank, -len(names), len(names) - 1) % len(names)
    spoken = {name for i, name in enumerate(names) if i != blank}
    if delimiter is not None and delimiter not in spoken:
        raise OptionError(f"the delimiter, {delimiter!r}, is not among the labels")
    sentencepiece = any(name.startswith(SENTENCEPIECE_SPACE) for name in spoken)
    wordpiece = any(name.startswith(WORDPIECE_JOINER) and name.strip("#") for name in spoken)
    if delimiter is None and not sentencepiece and not wordpiece:
        delimiter = " " if " " in spoken else "|"

    def meaning(name: str) -> Label:
        if name == delimiter or name.isspace():
            return Label(name, "", True)
        if CONTROL.fullmatch(name):
            return Label(name, None)
        if sentencepiece:
            return Label(name, name.lstrip(SENTENCEPIECE_SPACE), name[0] == SENTENCEPIECE_SPACE)
        joins = name.startswith(WORDPIECE_JOINER) and len(name) > 2
        return Label(name, name[2:] if wordpiece and joins else name, wordpiece and not joins)

    return [Label(name, None) if i == blank else meaning(name) for i, name in enumerate(names)]
