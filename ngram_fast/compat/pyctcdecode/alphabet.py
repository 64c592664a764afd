"""A recogniser's labels, read by pyctcdecode's rules."""

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Self

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError

__all__ = ["Alphabet", "verify_alphabet_coverage"]

BPE_TOKEN = "\u2581"
UNK_TOKEN = "\u2047"
UNK_BPE_TOKEN = BPE_TOKEN + UNK_TOKEN + BPE_TOKEN
SPECIAL_TOKEN_PTN, BLANK_TOKEN_PTN, UNK_TOKEN_PTN = (
    re.compile(rf"^[<\[]{name}[>\]]$", re.IGNORECASE) for name in (".+", "pad", "unk")
)
# Marks a WordPiece that goes on with a word.
_CONTINUES = "##"
# The labels are taken not to fit a model if they lack more than this share of its characters.
_MOST_MISSING = 0.2

logger = logging.getLogger(__name__)


class Alphabet:
    """A recogniser's labels in standard form. `build_alphabet` makes one from its own names.

    Parameters
    ----------
    labels
        A label for each column. The blank is `""`.
    is_bpe
        Whether `▁` begins a word. Otherwise the label `" "` separates words.

    Examples
    --------
    >>> from ngram_fast.compat.pyctcdecode import Alphabet
    >>> Alphabet(["", " ", "a"], is_bpe=False).labels
    ['', ' ', 'a']
    """

    def __init__(self, labels: Iterable[str], is_bpe: bool) -> None:
        self._labels, self._is_bpe = _names(labels), is_bpe

    @property
    def labels(self) -> list[str]:
        """A new list of the labels.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import Alphabet
        >>> Alphabet.build_alphabet(["a", "|"]).labels
        ['a', ' ', '']
        """
        return list(self._labels)

    @property
    def is_bpe(self) -> bool:
        """Whether the labels are pieces of words.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import Alphabet
        >>> Alphabet.build_alphabet(["▁cat", "s"]).is_bpe
        True
        """
        return self._is_bpe

    @classmethod
    def build_alphabet(cls, labels: Iterable[str]) -> Self:
        """Put a recogniser's labels into standard form.

        `<pad>` and `[PAD]` are the blank. Among characters, `|` is the space and `_` the blank,
        unless there is another. If no label is the blank, it is one more column at the end.

        Parameters
        ----------
        labels
            The name of each column, or a dict from names to columns. They are pieces if any begins
            with `▁` or `##`.

        Returns
        -------
        Alphabet
            The labels in the same order.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import Alphabet
        >>> Alphabet.build_alphabet(["<pad>", "|", "a", "<unk>"]).labels
        ['', ' ', 'a', '⁇']
        >>> Alphabet.build_alphabet(["cat", "##s"]).labels
        ['▁cat', 's', '']
        """
        names = _names(labels)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise OptionError(f"each label must be listed once, but these are not: {repeated[:10]}")
        is_bpe = any(name.startswith((BPE_TOKEN, _CONTINUES)) for name in names)
        if is_bpe and (spaced := [name for name in names if " " in name]):
            raise OptionError(f"the labels are pieces, so none may hold a space: {spaced[:10]}")
        if any(name.startswith(_CONTINUES) for name in names):
            names = list(map(_from_wordpiece, names))
        unknown = UNK_BPE_TOKEN if is_bpe else UNK_TOKEN
        names = [UNK_TOKEN_PTN.sub(unknown, BLANK_TOKEN_PTN.sub("", name)) for name in names]
        if not is_bpe:
            for stand_in, meaning in ("|", " "), ("_", ""):
                if stand_in in names and meaning not in names:
                    names[names.index(stand_in)] = meaning
        return cls(names if "" in names else [*names, ""], is_bpe)

    def dumps(self) -> str:
        """Write the alphabet as JSON.

        Returns
        -------
        str
            What `alphabet.json` holds.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import Alphabet
        >>> Alphabet.build_alphabet(["a"]).dumps()
        '{"labels": ["a", ""], "is_bpe": false}'
        """
        return json.dumps({"labels": self._labels, "is_bpe": self._is_bpe})

    @classmethod
    def loads(cls, s: str) -> Self:
        """Read an alphabet from JSON.

        Parameters
        ----------
        s
            What `dumps` returned.

        Returns
        -------
        Alphabet
            The labels as they are listed.

        Examples
        --------
        >>> from ngram_fast.compat.pyctcdecode import Alphabet
        >>> Alphabet.loads('{"labels": ["a", ""], "is_bpe": false}').labels
        ['a', '']
        """
        fields = json.loads(s)
        if not isinstance(fields, dict) or fields.keys() != {"labels", "is_bpe"}:
            raise InputError("an alphabet must have the keys labels and is_bpe, and no others")
        return cls(fields["labels"], fields["is_bpe"])


def verify_alphabet_coverage(alphabet: Alphabet, unigrams: Collection[str]) -> None:
    """Log a warning if the labels lack more than a fifth of the characters in some words.

    Parameters
    ----------
    alphabet
        The labels.
    unigrams
        The words.

    Examples
    --------
    >>> from ngram_fast.compat.pyctcdecode.alphabet import Alphabet, verify_alphabet_coverage
    >>> verify_alphabet_coverage(Alphabet.build_alphabet([*"act"]), ["cat", "act"])
    """
    characters = set("".join(unigrams))
    missing = characters - set("".join(alphabet.labels))
    if len(missing) > _MOST_MISSING * len(characters):
        logger.warning(
            "The labels cannot write %d of the %d characters in the model's words, such as %r. "
            "Check that both have the same case and script.",
            len(missing),
            len(characters),
            "".join(sorted(missing, key=str.isalpha, reverse=True)[:10]),
        )


def _names(labels: Iterable[str]) -> list[str]:
    if isinstance(labels, set | frozenset):
        raise OptionError("labels must be in the order of the columns, and a set has no order")
    names = options.items("labels", labels)
    if isinstance(labels, Mapping):
        # A tokenizer's vocabulary is seldom in the order of its columns.
        if set(labels.values()) != set(range(len(names))):
            raise OptionError("a dict of labels must give each its own column, counted from 0")
        names.sort(key=labels.__getitem__)
    if not names or not all(isinstance(name, str) for name in names):
        raise OptionError(f"labels must be a list of strings; got {names[:10]}")
    return names


def _from_wordpiece(name: str) -> str:
    if name.startswith(_CONTINUES):
        return name.removeprefix(_CONTINUES)
    is_special = name in ("", BPE_TOKEN, UNK_BPE_TOKEN) or SPECIAL_TOKEN_PTN.match(name)
    return name if is_special else BPE_TOKEN + name
