"""What a recogniser's labels mean: the bytes and the word boundaries that each one writes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.search.ctc import conventions
from _ngram_core.search.ctc.conventions import BYTE_PIECE, CONVENTIONS, PIECE_SPACE
from _ngram_core.search.ctc.label_sources import label_names, stated_controls, stated_delimiter

# A name in brackets, such as <unk>, <sos/eos>, <|en|> or [laughter]; or fairseq's or AllenNLP's.
CONTROL = re.compile(
    r"<[/|\uff5c_]?[^\W_][^<>]*>|\[[^\W\d_][^\[\]]*\]|@@\w+@@|__[a-z]\w*__|madeupword\d+|"
)
# How SentencePiece prints <unk>, and Kaldi's disambiguation symbols.
UNKNOWN_SIGN, DISAMBIGUATION = "\u2047", re.compile(r"#\d+")
BLANK = re.compile(r"[<\[]_?(ctc[ _-]?)?(blank|blk|ctc|b|eps|epsilon|pad)_?[>\]]|", re.IGNORECASE)
SPACE = re.compile(r"[<\[](space|sp|spc|spacer?|wb)[>\]]", re.IGNORECASE)
# Signs that some toolkits take for the blank, and others for text.
MAYBE_BLANK = frozenset(["_", "-", "*", "~", "#", "^", "\u03b5", "\u03f5", "\u2205", "blank"])


@dataclass(frozen=True)
class Label:
    """What one column of a recogniser's output stands for. A `Labels` is a sequence of these.

    Attributes
    ----------
    name : str
        The label's name, as the recogniser has it.
    text : bytes
        What it writes, in UTF-8, with a space for each word boundary. It may hold part of a
        character. The blank and the control labels write nothing.
    joins_next : bool
        Whether the next label's leading space is dropped, as after the apostrophe in WordPiece.

    Examples
    --------
    >>> from ngram_fast.decode import Labels
    >>> Labels(["<blk>", "▁the", "re"])[1]
    Label(name='▁the', text=b' the', joins_next=False)
    """

    name: str
    # What it writes, in UTF-8, with a space for each word boundary. It may hold part of a
    # character. The blank and the control labels write nothing.
    text: bytes
    # The next label's leading space is dropped, as after the apostrophe in WordPiece's don ' t.
    joins_next: bool = False


class Labels(Sequence[Label]):
    """A recogniser's labels and what each of them writes, as a sequence of `Label` by column.

    The blank, the delimiter and the convention are told from the labels' names. Print the result to
    see how they were read, and use the options to overrule that.

    Parameters
    ----------
    source : list or mapping or tokenizer or path
        The names in the order of the columns; a mapping from names to columns; a tokenizer from
        `transformers`, `tokenizers` or `sentencepiece`; or a file such as vocab.json or tokens.txt.
    blank : int, optional
        The blank's column. A negative one counts from the end. If the blank is a further column
        that has no label, give 0 for the first or -1 for the last.
    delimiter : str, optional
        The label between words, or "" if there is none.
    convention : str, optional
        How the labels spell text: "characters", "words", "sentencepiece", "byte-level",
        "wordpiece", "@@" or `"</w>"`.
    meanings : mapping, optional
        For any of the names, the text that it writes, with a space for a word boundary.
    language : str, optional
        Which language's labels to take, from a source that has several.

    Attributes
    ----------
    blank : int or None
        The blank's column, or None if it is not among the labels.
    delimiter : str or None
        The label between words, if there is one.
    convention : str
        How the labels spell text.

    Examples
    --------
    >>> from ngram_fast.decode import Labels
    >>> print(Labels(["<blk>", "▁the", "re", "[noise]"]))
    4 labels: sentencepiece, with the blank in column 0
         0  '<blk>'      writes nothing
         1  '▁the'       writes ' the'
         2  're'         writes 're'
         3  '[noise]'    writes nothing
    """

    def __init__(
        self,
        source: Any,
        blank: int | None = None,
        delimiter: str | None = None,
        *,
        convention: str | None = None,
        meanings: Mapping[str, str | bytes] | None = None,
        language: str | None = None,
    ) -> None:
        names = label_names(source, language)
        if blank is not None:
            blank = options.integer("blank", blank, -len(names), len(names))
            names += [""] * (blank == len(names))
        if delimiter is None and stated_delimiter(source) in names:
            delimiter = stated_delimiter(source)
        if delimiter and delimiter not in names:
            raise OptionError(f"the delimiter, {delimiter!r}, is not among the labels")
        stated = _stated_meanings(meanings or {}, names)

        self.stated_blank = blank
        controls = _controls(names) | stated_controls(source).intersection(names)
        self.blank = _found_blank(names, controls) if blank is None else blank % len(names)
        others = [name for column, name in enumerate(names) if column != self.blank]
        self.convention, self.delimiter = _reading(
            [name for name in others if name not in controls and name not in stated],
            {name for name in controls if not _is_only_a_blank(name)},
            convention,
            delimiter,
        )

        def meaning(name: str) -> Label:
            if name in stated:
                return Label(name, stated[name])
            if name and (name == self.delimiter or name.isspace() or SPACE.fullmatch(name)):
                return Label(name, b" ")
            if name in controls:
                return Label(name, b" " * name.startswith(PIECE_SPACE))
            joins = self.convention == "wordpiece" and name in conventions.JOINS_NEXT
            return Label(name, conventions.spelled(name, self.convention), joins)

        # As they read if the blank turns out to be a further column that has no label.
        self.without_blank = [meaning(name) for name in names]
        self._labels = self.without_blank.copy()
        if self.blank is not None:
            self._labels[self.blank] = Label(names[self.blank], b"")
        # Signs that could be the real blank, where no label is named as nothing but that.
        is_sure = self.blank is not None and not is_padding_name(names[self.blank])
        self.rivals = [
            column
            for column, label in enumerate(self._labels)
            if label.name in MAYBE_BLANK and label.text and not is_sure
        ]
        # Column -1 may yet be one more than the labels have.
        if blank is not None and blank != -1:
            check_blank(self)

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, column: Any) -> Any:
        return self._labels[column]

    def __iter__(self) -> Iterator[Label]:
        return iter(self._labels)

    def __repr__(self) -> str:
        blank = "not among them" if self.blank is None else f"in column {self.blank}"
        if self.blank is not None and self.without_blank[self.blank].text:
            blank += " or a further one"
        return f"<{len(self)} labels: {self.convention}, with the blank {blank}>"

    def __str__(self) -> str:
        rows = [repr(self)[1:-1]]
        for column, label in enumerate(self._labels):
            writes = repr(label.text.decode(errors="backslashreplace")) if label.text else "nothing"
            if column == self.blank and self.without_blank[column].text:
                writes += ", unless the frames have a further column for the blank"
            rows.append(f"{column:>6}  {label.name!r:<12} writes {writes}")
        return "\n".join(rows)


def check_blank(labels: Labels) -> None:
    """Refuse a stated blank that is plainly text, where another label is named as the blank."""
    named = _named_blank([label.name for label in labels])
    if labels.blank is None or named is None:
        return
    label = labels.without_blank[labels.blank]
    if label.text and label.name not in MAYBE_BLANK:
        raise OptionError(
            f"blank={labels.stated_blank} is {label.name!r}; you probably mean blank={named}"
        )


def is_padding_name(name: str) -> bool:
    """A tokenizer can have this label although its recogniser has a blank of its own."""
    return "pad" in name.lower() or not name


def _is_only_a_blank(name: str) -> bool:
    return name in ("", "blank") or bool(BLANK.fullmatch(name) and not is_padding_name(name))


def _stated_meanings(meanings: Mapping[str, str | bytes], names: list[str]) -> dict[str, bytes]:
    if not isinstance(meanings, Mapping):
        raise OptionError(f"meanings must map labels to their text; got {meanings!r}")
    known = set(names)
    for name, text in meanings.items():
        if name not in known:
            raise OptionError(f"meanings has {name!r}, which is not among the labels")
        if not isinstance(text, str | bytes):
            raise OptionError(f'the meaning of {name!r} must be a text, or ""; got {text!r}')
    return {
        name: text.encode() if isinstance(text, str) else text for name, text in meanings.items()
    }


def _is_word_blank(names: list[str]) -> bool:
    """Whether a label is the bare word "blank" among characters, where it cannot be text."""
    long_names = [name for name in names if len(name) > 1 and not CONTROL.fullmatch(name)]
    are_few = len(long_names) <= 1 + len(names) // 100
    return are_few and "blank" in [name.lower() for name in long_names]


def _named_blank(names: list[str]) -> int | None:
    named = [column for column, name in enumerate(names) if BLANK.fullmatch(name)]
    if not named and _is_word_blank(names):
        return [name.lower() for name in names].index("blank")
    return min(named, key=lambda column: is_padding_name(names[column]), default=None)


def _found_blank(names: list[str], controls: set[str]) -> int | None:
    """Return the blank's column, on the premise that the blank is among the labels.

    A first label such as torchaudio's "-" then cannot be text, unless the last could be the blank.
    """
    named, last = _named_blank(names), names[-1]
    ends_in_text = last not in MAYBE_BLANK and (last.isalnum() or last in " '|")
    if named is None and names[0] in MAYBE_BLANK and (ends_in_text or last in controls):
        return 0
    return named


def _controls(names: list[str]) -> set[str]:
    """Return the names of the labels that are no text, the blank among them."""
    controls = {
        name
        for name in names
        if (not name or name.strip(PIECE_SPACE + " "))
        and CONTROL.fullmatch(name.strip(PIECE_SPACE + " "))
        and not BYTE_PIECE.fullmatch(name)
        and not SPACE.fullmatch(name)
        and name != "</w>"
    }
    # A general character set has this sign for its own sake, along with its neighbour.
    if "\u2048" not in names:
        controls |= {name for name in names if name.strip(PIECE_SPACE + " ") == UNKNOWN_SIGN}
    if _is_word_blank(names):
        controls |= {name for name in names if name.lower() == "blank"}
    for name in reversed(names):
        if not DISAMBIGUATION.fullmatch(name) and name not in controls:
            break
        controls.add(name)
    return controls


def _reading(
    names: list[str], controls: set[str], convention: str | None, delimiter: str | None
) -> tuple[str, str | None]:
    """Return the convention and the delimiter of the labels that write text."""
    if convention is not None:
        options.choice("convention", convention, CONVENTIONS)
    convention = convention or conventions.marked_convention(names)
    if delimiter is None and convention in (None, "characters", "words"):
        usual = [name for name in names if name == " " or SPACE.fullmatch(name)]
        # A bare character dictionary, such as PaddleOCR's, has these signs as text.
        if controls or not conventions.has_every_sign(names):
            usual += [name for name in (PIECE_SPACE, "|") if name in names]
        delimiter = next(iter(usual), None)
    if convention is None and delimiter == PIECE_SPACE:
        convention = "sentencepiece"
    if convention is None and not delimiter and controls >= {"[CLS]", "[SEP]"}:
        convention = "wordpiece"
    if convention is None:
        letters = [name for name in names if name != delimiter and not BYTE_PIECE.fullmatch(name)]
        convention = "words" if conventions.are_words(letters, bool(delimiter)) else "characters"
    return convention, delimiter or None
