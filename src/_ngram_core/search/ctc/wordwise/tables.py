"""Labels, vocabularies and hotwords, in the arrays that the wordwise search reads.

Texts are compared exactly, character by character.
"""

from collections.abc import Collection, Sequence
from itertools import chain, repeat

import numpy as np

from _ngram_core.runtime.words import UNK
from _ngram_core.search.ctc.conventions import PIECE_SPACE
from _ngram_core.search.ctc.symbol_tables import UNLISTED, SymbolSequences, SymbolTrie, code_points
from _ngram_core.search.ctc.wordwise.scorers import ENTRY, LabelTrie
from _ngram_core.search.ctc.wordwise.search import LABEL


class LabelTexts:
    """What each label adds to a word. The blank's name is empty."""

    def __init__(self, names: Sequence[str], are_pieces: bool) -> None:
        space = PIECE_SPACE if are_pieces else " "
        numbers: dict[str, int] = {}
        rows, self.texts = [], []
        for column, name in enumerate(names):
            starts_word = name.startswith(space) if are_pieces else name == space
            closes_word = starts_word and name.endswith(space)
            rows.append((numbers.setdefault(name, column), not name, starts_word, closes_word))
            self.texts.append(name[1:].removesuffix(space) if starts_word else name)
        # A label may write a tab, or some other kind of space, within what is scored as one word.
        self.write_spaces = any(map(str.isspace, "".join(self.texts)))
        self.rows = np.array(rows, LABEL)
        self.characters = code_points("".join(self.texts))
        self.starts = np.cumsum([0, *map(len, self.texts)], dtype=np.uint32)


class WordTrie(SymbolTrie):
    """A trie of words, in which a word's place in the list is its place in `ends`."""

    def __init__(self, words: Sequence[str]) -> None:
        sequences = SymbolSequences(words)
        super().__init__(sequences.symbols, sequences.lengths)
        self._numbers = sequences.numbers

    def for_labels(self, labels: LabelTexts) -> LabelTrie:
        symbols = map(self._numbers.get, "".join(labels.texts), repeat(UNLISTED))
        return LabelTrie(self.nodes, labels.starts, np.fromiter(symbols, np.uint32))


class Hotwords:
    """`shortest` has, for each node of `trie`, the length of the shortest word that starts so."""

    def __init__(self, words: Sequence[str], labels: LabelTexts) -> None:
        trie = WordTrie(words)
        lengths = np.fromiter(map(len, words), np.int64)
        too_long = lengths.max() + 1
        shortfalls = trie.gathered(np.maximum, trie.ends, too_long - lengths)
        self.shortest = (too_long - shortfalls).astype(np.uint32)
        self.trie = trie.for_labels(labels)


class Vocabularies:
    """One trie for the words of several models, with each model's `entries` for its nodes.

    A model comes as its words by id, and those of them that count as known. With none of those,
    all its words count as known once they are finished, but none before.
    """

    def __init__(self, models: Sequence[tuple[Sequence[str], Collection[str]]]) -> None:
        self.trie = WordTrie(list(chain.from_iterable(words for words, _ in models)))
        self.entries = []
        first = 0
        for words, known in models:
            ends = self.trie.ends[first : first + len(words)]
            first += len(words)
            listed = ends[np.fromiter(map(known.__contains__, words), bool)]
            entries = np.zeros(len(self.trie.parents), ENTRY)
            entries["word"][ends] = np.arange(len(words))
            entries["is_known"][listed if known else ends[UNK + 1 :]] = True
            entries["starts_known_word"] = self.trie.gathered(
                np.maximum, listed, np.ones(len(listed))
            )
            self.entries.append(entries)
