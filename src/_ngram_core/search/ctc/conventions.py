"""The ways in which tokenizers spell text as labels, and how to tell them apart.

A convention turns a label's name into the bytes that it writes, with a space for each word
boundary. SentencePiece's "▁the" writes b" the", and subword-nmt's "the" writes b"the ".
"""

import re
import string
from collections.abc import Callable, Sequence

from _ngram_core.search.ctc.symbol_tables import Kind, kind_of

PIECE_SPACE = "\u2581"
BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# WordPiece sets these apart, and decoding puts them back.
JOINS_PREVIOUS = frozenset([*".,?!'\u2019", "n't", "'m", "'s", "'ve", "'re"])
JOINS_NEXT = frozenset("'\u2019")
# So many marked pieces, as a share of all labels, are no accident.
MARKED_SHARE = 0.005
# A set with so many names of several letters, or so many phonetic ones, is not an alphabet.
WORD_SHARE, PHONEME_SHARE = 0.1, 0.06
# The letters of the phonetic alphabet that few languages are written with.
PHONETIC_LETTER = re.compile(
    "[\u0250-\u0252\u025a\u025c\u025d\u0261\u026a\u0279\u027e\u0283\u028a\u028c\u02c8\u02d0]"
)
RARE_ASCII_SIGNS = frozenset("#$%&*+<=>@[\\]^{}~")


def _byte_level_alphabet() -> dict[str, int]:
    """GPT-2's character for each byte: the byte's own if that is visible, else one from U+0100."""
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in visible]
    return {chr(byte): byte for byte in visible} | {
        chr(0x100 + place): byte for place, byte in enumerate(others)
    }


BYTE_OF = _byte_level_alphabet()


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _sentencepiece(name: str) -> bytes:
    return _encoded(name.replace(PIECE_SPACE, " "))


def _byte_level(name: str) -> bytes:
    # Tokens that were added to the vocabulary later are spelled plainly.
    return bytes(map(BYTE_OF.__getitem__, name)) if set(name) <= BYTE_OF.keys() else _encoded(name)


def _wordpiece(name: str) -> bytes:
    if name.startswith("##") and len(name) > 2:
        return _encoded(name[2:])
    return _encoded(name if name in JOINS_PREVIOUS else " " + name)


def _continued_by_at(name: str) -> bytes:
    return _encoded(name[:-2] if name.endswith("@@") and len(name) > 2 else name + " ")


def _whole_word(name: str) -> bytes:
    return _encoded(name if _is_unspaced(name) else f" {name} ")


CONVENTIONS: dict[str, Callable[[str], bytes]] = {
    "characters": _encoded,
    "words": _whole_word,
    "sentencepiece": _sentencepiece,
    "byte-level": _byte_level,
    "wordpiece": _wordpiece,
    "@@": _continued_by_at,
    "</w>": lambda name: _encoded(name.replace("</w>", " ")),
}


def spelled(name: str, convention: str) -> bytes:
    if byte := BYTE_PIECE.fullmatch(name):
        return bytes.fromhex(byte[1])
    return CONVENTIONS[convention](name)


def has_every_sign(names: Sequence[str]) -> bool:
    """Whether the labels are a general character set, in which "|" is one sign among many."""
    return 2 * len(RARE_ASCII_SIGNS.intersection(names)) > len(RARE_ASCII_SIGNS)


def marked_convention(names: Sequence[str]) -> str | None:
    """Return the convention whose marks the names bear, if enough of them bear any."""
    names = [name for name in names if not BYTE_PIECE.fullmatch(name)]
    pieces = [name for name in names if len(name) > 1]
    in_bytes = [name for name in names if set(name) <= BYTE_OF.keys()]
    marked = {
        "sentencepiece": sum(PIECE_SPACE in name.strip() and _has_text(name) for name in pieces),
        "wordpiece": sum(name.startswith("##") and _has_text(name) for name in pieces),
        "@@": sum(name.endswith("@@") and _has_text(name) for name in pieces),
        "</w>": sum(name.endswith("</w>") for name in pieces),
    }
    if len(in_bytes) >= 0.95 * len(names):
        marked["byte-level"] = sum(map(_needs_bytes, in_bytes))
        if BYTE_OF.keys() <= set(names):
            marked["byte-level"] += len(BYTE_OF)
    best = max(marked, key=marked.__getitem__)
    # Labels with a space of their own need no marks, so one marked name among them is an accident.
    fewest = 2 if " " in names else 1
    enough = min(MARKED_SHARE * len(names), max(3, len(pieces) / 10))
    return best if marked[best] >= max(fewest, enough) else None


def are_words(names: Sequence[str], has_delimiter: bool) -> bool:
    """Whether unmarked names are phonemes or words, which need spaces, and not letters."""
    names = [name for name in names if not _is_unspaced(name)]
    long_names = [name for name in names if _spaced_letters(name) > 1]
    if has_delimiter:
        # Digraphs and unmarked pieces are made of letters that are labels too. "AH" is not.
        letters = set(names)
        long_names = [name for name in long_names if not letters.issuperset(name)]
        return 2 * len(long_names) > len(names)
    phonetic = [name for name in names if PHONETIC_LETTER.search(name)]
    are_phonemes = len(phonetic) > max(2, PHONEME_SHARE * len(names))
    return are_phonemes or len(long_names) > WORD_SHARE * len(names)


def _is_unspaced(name: str) -> bool:
    return any(kind_of(character) is Kind.UNSPACED for character in name)


def _has_text(name: str) -> bool:
    return bool(name.strip(string.punctuation + PIECE_SPACE))


def _needs_bytes(name: str) -> bool:
    """Whether a piece makes sense only as bytes: a space and more, or a character in UTF-8."""
    return len(name) > 1 and bool(re.search(rb"^ |[\xc2-\xf4][\x80-\xbf]", _byte_level(name)))


def _spaced_letters(name: str) -> int:
    """Letters that a vowel sign or a virama ties to the one before do not count."""
    kinds = [kind_of(character) for character in name]
    return 1 if Kind.JOINER in kinds[:2] else sum(kind == Kind.LETTER for kind in kinds)
