"""Setting up a search: the decoder's parts and numbers, in the form that the core takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime import options
from _ngram_core.runtime.words import MISSING
from _ngram_core.search.ctc.column_layouts import Layout, by_column
from _ngram_core.search.ctc.fitting import FittedModel
from _ngram_core.search.ctc.frames import Rows, feed, sparse
from _ngram_core.search.ctc.hotwords import HotwordList, PhraseWeights, word_list
from _ngram_core.search.ctc.labels import Label, Labels
from _ngram_core.search.ctc.search import Search
from _ngram_core.search.ctc.sparse_frames import SparseFrames
from _ngram_core.search.ctc.text_scorer import LABEL, LABEL_FLAGS, TextScorer
from _ngram_core.search.ctc.transcript import Transcriber
from _ngram_core.search.ctc.word_list import WordList

# A frame offers this many labels at most, or as many as the beam is wide.
MOST_LABELS = 64
# The entry that was meant can be far from what the recogniser saw, so a search that is held to a
# lexicon has its thresholds widened by this factor.
LEXICON_WIDENING = 2.5
# Where the likeliest label is a sign or a digit, the label threshold is this share of the usual.
UNFAMILIAR_SHARE = 0.3
LIMITS = {
    "alpha": (0, 10),
    "beta": (-50, 50),
    "temperature": (0.1, 10),
    "blank_penalty": (-20, 20),
    "unknown_penalty": (-50, 100),
    "hotword_bonus": (-50, 100),
    "threshold": (0, 500),
    "label_threshold": (0, 500),
}


@dataclass(frozen=True)
class Settings:
    """A decoder's numbers at one moment, checked."""

    beam: int
    alpha: float
    beta: float
    temperature: float
    blank_penalty: float
    unknown_penalty: float
    hotword_bonus: float
    threshold: float
    label_threshold: float

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        numbers = {name: options.number(name, values[name], *LIMITS[name]) for name in LIMITS}
        return cls(options.integer("beam", values["beam"], 1, 1_000_000), **numbers)


class LabelTable:
    """The labels of one layout of the columns, as the core reads them."""

    def __init__(
        self,
        labels: Labels,
        layout: Layout,
        columns: int,
        model: FittedModel | None,
        respell: Callable[[str], str],
    ) -> None:
        listed = by_column(labels, layout, columns)
        texts = [label.text for _, label in listed]
        self.text, self.longest = b"".join(texts), max(map(len, texts))
        self.transcriber = Transcriber([label for _, label in listed], respell)
        rows, first = [], 0
        for place, label in listed:
            token = model.token(place, label) if model else MISSING
            flags = _flags(label, token, model)
            rows.append((flags, first, first + len(label.text), token))
            first += len(label.text)
        self.rows = np.array(rows, LABEL)


def _flags(label: Label, token: int, model: FittedModel | None) -> int:
    text = label.text.decode(errors="replace")
    holds = {
        "silent": not text,
        # To a model of SentencePiece's labels, "▁" is a token even at the start.
        "delimiter": text.isspace() and (token == MISSING or label.name != "\u2581"),
        "ends_word": text[-1:].isspace(),
        "joins_next": label.joins_next,
        "foreign": model and model.alphabet.is_foreign(label),
        "unfamiliar": model and model.alphabet.is_unfamiliar(label),
    }
    return sum(LABEL_FLAGS[name] for name in holds if holds[name])


@dataclass(frozen=True)
class Searcher:
    """All that a search needs but the frames."""

    labels: Labels
    model: FittedModel | None
    hotwords: HotwordList
    word_list: WordList | None
    # Gives a word the case that it has in the lexicon.
    respell: Callable[[str], str]
    settings: Settings
    # Shared by all of a decoder's searches, and filled as layouts turn up.
    tables: dict[tuple[Layout, int], LabelTable]

    @classmethod
    def of(
        cls,
        labels: Labels,
        model: OpenModel | None,
        hotwords: PhraseWeights,
        lexicon: list[str] | None,
        settings: Settings,
    ) -> Self:
        fitted = None if model is None else FittedModel(model, labels)
        entries, respell = (None, str) if lexicon is None else word_list(lexicon, labels)
        hotword_list = HotwordList(hotwords, labels, fitted)
        return cls(labels, fitted, hotword_list, entries, respell, settings, {})

    def with_hotwords(self, hotwords: PhraseWeights) -> Self:
        return replace(self, hotwords=HotwordList(hotwords, self.labels, self.model))

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=replace(self.settings, **changes))

    def table(self, layout: Layout, columns: int) -> LabelTable:
        if (layout, columns) not in self.tables:
            self.tables[layout, columns] = LabelTable(
                self.labels, layout, columns, self.model, self.respell
            )
        return self.tables[layout, columns]

    def sparse(self, rows: Rows, softmax: bool, may_be_probabilities: bool = True) -> SparseFrames:
        """Without the `softmax`, acoustic scores and confidences come out wrong, but texts not."""
        temperature = self.settings.temperature
        return sparse(
            rows,
            self._widened(self.settings.label_threshold) * temperature,
            max(MOST_LABELS, self.settings.beam),
            temperature if softmax else 0,
            may_be_probabilities,
        )

    def start(self, table: LabelTable, context: str, recombine: bool) -> Search:
        settings = self.settings
        # A lexicon vouches for the spelling of its words.
        spelling = 0 if self.word_list else settings.alpha
        weights = {
            "alpha": settings.alpha,
            "beta": settings.beta,
            "unknown_penalty": settings.unknown_penalty,
            "spelling": spelling,
        }
        hotwords = self.hotwords.scorer(
            table.transcriber.has_spaces, settings.hotword_bonus, settings.alpha, spelling
        )
        lm = self.model.scorer if self.model else None
        scorer = TextScorer(
            table.rows, table.text, table.longest, lm, weights, hotwords, self.word_list
        )
        search_settings = {
            "beam": settings.beam,
            "threshold": self._widened(settings.threshold),
            "unfamiliar_threshold": UNFAMILIAR_SHARE * settings.label_threshold,
            "temperature": settings.temperature,
            "blank_penalty": settings.blank_penalty,
            "recombine": recombine,
        }
        return Search(scorer, search_settings, self.model.as_items(context) if self.model else "")

    def best_text(self, table: LabelTable, frames: SparseFrames, context: str = "") -> str:
        search = self.start(table, context, recombine=True)
        feed(search, frames)
        return table.transcriber.text(search.path(search.ranking(True)[0][-1]))

    def _widened(self, threshold: float) -> float:
        """A higher temperature brings all scores closer, so the thresholds follow."""
        threshold = min(threshold * (LEXICON_WIDENING if self.word_list else 1), 500)
        return threshold / max(self.settings.temperature, 1)
