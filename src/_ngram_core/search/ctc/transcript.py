"""From a path of labels to text and words."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from _ngram_core.search.ctc.confidence import Evidence, confidence
from _ngram_core.search.ctc.labels import Label
from _ngram_core.search.ctc.symbol_tables import Kind, kind_of

# An array of `prefix_tree.PATH_ITEM`.
Path = NDArray[Any]
# The arguments of the public `Word`.
WordFields = tuple[str, int, int, float, tuple[int, ...], bool]


class Piece(NamedTuple):
    """Some text, and the places in a path of the first and the last label that wrote it."""

    text: str
    first: int
    last: int


class Transcriber:
    """Writes out paths through one set of labels. `respell` is applied to each word."""

    def __init__(self, labels: Sequence[Label], respell: Callable[[str], str]) -> None:
        self._respell = respell
        self._texts = [label.text for label in labels]
        self._joining = {column for column, label in enumerate(labels) if label.joins_next}
        self.has_spaces = any(b" " in text for text in self._texts)

    def text(self, path: Path) -> str:
        words = b"".join(self._written(path)).decode(errors="replace").split()
        return " ".join(map(self._respell, words))

    def words(
        self, path: Path, stop: int, continues: bool, alpha: float, beta: float
    ) -> list[WordFields]:
        """Return the words of the first `stop` labels, which were scored with these weights.

        With `continues`, the path follows a committed part of a word. No model is `alpha` 0.
        """
        labels, starts, ends, shares, doubts, gains = (
            path[field].tolist() for field in ("label", "start", "end", "share", "doubt", "gain")
        )
        words = []
        for text, first, last in self._split(path[:stop]):
            # The spaces on both sides are part of the evidence, and the model scores at the second.
            after_space = first > 0 and self._texts[labels[first - 1]].isspace()
            around = slice(first - after_space, last + 2)
            language = (sum(gains[first : last + 2]) - beta) / alpha if alpha else None
            evidence = Evidence(shares[around], doubts[around], language, len(text.encode()))
            own_labels = tuple(labels[first : last + 1])
            goes_on = continues and first == 0 and not self._texts[labels[0]][:1].isspace()
            words.append(
                (text, starts[first], ends[last], confidence(evidence), own_labels, goes_on)
            )
        return words

    def committable(self, path: Path) -> tuple[int, bool]:
        """Return how many labels hold finished words only, and whether they end inside a word.

        The last label may still be going on, and the one before it must be left as evidence. Text
        without spaces is cut before a letter, or it would never be committed.
        """
        characters = list(self._characters(path[:-1], final=False))
        for place in range(len(characters) - 1, 0, -1):
            before, after = characters[place - 1 : place + 1]
            if before.last == after.first or self._texts[path["label"][before.last]].isspace():
                continue
            if before.text.isspace() or after.text.isspace():
                return after.first, False
            kind = kind_of(after.text)
            if kind is Kind.UNSPACED or not (self.has_spaces or kind & Kind.JOINER):
                return after.first, True
        return 0, False

    def _written(self, path: Path) -> list[bytes]:
        columns = path["label"].tolist()
        texts = list(map(self._texts.__getitem__, columns))
        if not self._joining.isdisjoint(columns):
            for place, column in enumerate(columns[:-1]):
                if column in self._joining:
                    texts[place + 1] = texts[place + 1].removeprefix(b" ")
        return texts

    def _characters(self, path: Path, final: bool = True) -> Iterator[Piece]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        first, texts = 0, self._written(path)
        for place, text in enumerate(texts):
            for character in decoder.decode(text, final and place == len(texts) - 1):
                yield Piece(character, first, place)
                first = place
            if not decoder.getstate()[0]:
                first = place + 1

    def _split(self, path: Path) -> Iterator[Piece]:
        word: list[Piece] = []
        for character in (*self._characters(path), Piece(" ", 0, 0)):
            if not character.text.isspace():
                word.append(character)
            elif word:
                text = self._respell("".join(each.text for each in word))
                yield Piece(text, word[0].first, word[-1].last)
                word = []
