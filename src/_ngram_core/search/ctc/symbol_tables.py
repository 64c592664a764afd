"""Characters as numbered symbols, and tries of them, in the arrays that `symbols.pxd` reads."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

SYMBOL = np.dtype([("number", "u4"), ("kind", "u4")])
TRIE_NODE = np.dtype(
    [
        ("followers", "u8"),
        ("first_child", "u4"),
        ("symbol", "u4"),
        ("first_entry", "u4"),
        ("look_ahead", "f4"),
    ]
)
RARE_SYMBOL = 63
# The number of every symbol that is in none of the listed texts.
UNLISTED = 0
APOSTROPHES = "'\u2019"
# The first words of the Unicode names of letters that are written without spaces between words.
UNSPACED_SCRIPTS = frozenset(
    ["CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "YI", "JAVANESE"]
)
SAME_SCRIPT = {"IDEOGRAPHIC": "CJK", "KATAKANA-HIRAGANA": "KATAKANA"}

Integers = NDArray[np.int64]


class Kind(IntFlag):
    """What the search needs to know about a symbol. A letter of a script with spaces is none."""

    LETTER = 0
    SPACE = 1
    # Any sign that is no letter, digit or accent.
    PUNCTUATION = 2
    # A letter of a script that has no spaces between its words.
    UNSPACED = 4
    # An accent, vowel sign or apostrophe, which belongs to the letter before it.
    JOINER = 8
    DIGIT = 16
    # The language model knows nothing about it.
    FOREIGN = 32
    # The language model takes it as a token of its own, unless it is part of a known one.
    OWN_TOKEN = 64


def script_of(character: str) -> str:
    name = unicodedata.name(character, "").removeprefix("HALFWIDTH ").partition(" ")[0]
    return SAME_SCRIPT.get(name, name)


def kind_of(character: str) -> Kind:
    category = unicodedata.category(character)
    if character.isspace():
        return Kind.SPACE
    if category[0] == "M" or category == "Cf":
        return Kind.JOINER
    if category[0] == "L":
        return Kind.UNSPACED if script_of(character) in UNSPACED_SCRIPTS else Kind.LETTER
    if category[0] == "N":
        return Kind.DIGIT
    return Kind.PUNCTUATION | Kind.JOINER if character in APOSTROPHES else Kind.PUNCTUATION


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


class SymbolSequences:
    """A list of texts as sequences of symbol numbers. The commonest symbol is number 1."""

    def __init__(self, texts: Sequence[str]) -> None:
        codes = code_points("".join(texts))
        counts = np.bincount(codes)
        present = np.flatnonzero(counts)
        commonest_first = present[np.argsort(-counts[present], kind="stable")]
        number_by_code = np.zeros(len(counts), np.int64)
        number_by_code[commonest_first] = np.arange(1, len(present) + 1)
        self.numbers = {chr(code): n for n, code in enumerate(commonest_first.tolist(), 1)}
        self.symbols: Integers = number_by_code[codes]
        self.lengths: Integers = np.fromiter(map(len, texts), np.int64, len(texts))


class SymbolMap:
    """The symbols of each character that a recogniser may write.

    `forms` gives each character as a string of symbols. Characters that it lacks are one unlisted
    symbol of the kind `default`.
    """

    def __init__(
        self,
        forms: Mapping[str, str],
        numbers: Mapping[str, int],
        kind: Callable[[str], Kind],
        default: Kind,
    ) -> None:
        characters = sorted(forms)
        codes = code_points("".join(characters))
        lengths = np.ones(int(codes.max(initial=0)) + 2, np.int64)
        lengths[codes] = [len(forms[character]) for character in characters]
        is_listed = np.zeros(len(lengths), bool)
        is_listed[codes] = True
        self.starts = np.append(0, lengths.cumsum()).astype(np.uint32)
        self.symbols = np.full(self.starts[-1], np.array((UNLISTED, default), SYMBOL))
        self.symbols[is_listed.repeat(lengths)] = [
            (numbers.get(symbol, UNLISTED), kind(symbol))
            for character in characters
            for symbol in forms[character]
        ]


class SymbolTrie:
    """A trie of sequences that lie end to end in `symbols`. It is built one level at a time.

    `entries` lists the sequences in the order of their last nodes, and `ends` gives those nodes.
    """

    def __init__(self, symbols: Integers, lengths: Integers) -> None:
        starts = lengths.cumsum() - lengths
        base = int(symbols.max(initial=0)) + 1
        self.ends = np.zeros(len(lengths), np.int64)
        self._levels: list[slice] = []
        edges = [np.zeros(1, np.int64)]
        size, unfinished = 1, np.flatnonzero(lengths)
        while len(unfinished):
            depth = len(self._levels)
            keys = self.ends[unfinished] * base + symbols[starts[unfinished] + depth]
            level, places = np.unique(keys, return_inverse=True)
            self.ends[unfinished] = size + places
            self._levels.append(slice(size, size + len(level)))
            edges.append(level)
            size += len(level)
            unfinished = unfinished[lengths[unfinished] > depth + 1]
        self.parents, last_symbols = np.divmod(np.concatenate(edges), base)
        self.entries = np.argsort(self.ends, kind="stable")

        # One more node marks where the last one's children and entries end.
        self.nodes = np.zeros(size + 1, TRIE_NODE)
        numbers = np.arange(size + 1)
        self.nodes["symbol"][:size] = last_symbols
        self.nodes["first_child"] = 1 + self.parents[1:].searchsorted(numbers)
        self.nodes["first_entry"] = self.ends[self.entries].searchsorted(numbers)
        bits = np.uint64(1) << np.minimum(last_symbols[1:], RARE_SYMBOL).astype(np.uint64)
        np.bitwise_or.at(self.nodes["followers"], self.parents[1:], bits)

    def depths(self) -> Integers:
        sizes = [1, *(level.stop - level.start for level in self._levels)]
        return np.arange(len(sizes)).repeat(sizes)

    def gathered(
        self, combine: np.ufunc, nodes: Integers, values: Iterable[float]
    ) -> NDArray[np.float64]:
        """Put values at nodes; return, for every node, those at or under it combined with 0."""
        result = np.zeros(len(self.parents))
        combine.at(result, nodes, np.asarray(values))
        for level in reversed(self._levels):
            combine.at(result, self.parents[level], result[level].copy())
        return result
