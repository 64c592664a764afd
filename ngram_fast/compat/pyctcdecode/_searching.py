"""Running the wordwise search with the layer's models and options."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.job import Job, thread_count
from _ngram_core.search.ctc.frames import Rows, as_rows, feed, sparse
from _ngram_core.search.ctc.wordwise.scorers import (
    LabelTrie,
    ModelSum,
    PythonModel,
    WeightedModel,
    WordScorer,
)
from _ngram_core.search.ctc.wordwise.search import WordwiseSearch
from _ngram_core.search.ctc.wordwise.tables import Hotwords, LabelTexts, Vocabularies
from _ngram_core.store.stores import open_start_logprobs
from ngram_fast.compat import kenlm
from ngram_fast.compat.pyctcdecode._hotwords import words_of
from ngram_fast.compat.pyctcdecode._shared_model import rewrites_words
from ngram_fast.compat.pyctcdecode.constants import MIN_TOKEN_CLIP_P
from ngram_fast.compat.pyctcdecode.language_model import (
    AbstractLanguageModel,
    LanguageModel,
    MultiLanguageModel,
)

Frames = tuple[int, int]
WordFrames = tuple[str, Frames]
OutputBeam = tuple[str, Any, list[WordFrames], float, float]

# Far beyond any use, and small enough that no score overflows.
LARGEST_WEIGHT = 1e100
NUMERIC_WEIGHTS = ("alpha", "beta", "unk_score_offset")
TOKEN_FLOOR = math.log(MIN_TOKEN_CLIP_P)
# An input may hold probabilities if so many frames each sum to 1, even in half precision.
FRAMES_TO_SUM, SUM_TOLERANCE = 8, 0.02


class Scoring:
    """Ties a language model to the search. This base class is for having none."""

    order = 1
    # Threads may search at the same time.
    is_compiled = True

    def start(self, state: Any) -> tuple[WordScorer, bytes]:
        """Return a scorer for one search, and the caller's start state in its form."""
        return WordScorer(), b""

    def state_from(self, scorer: Any, data: bytes) -> Any:
        return None


class PythonScoring(Scoring):
    is_compiled = False

    def __init__(self, model: AbstractLanguageModel, labels: LabelTexts) -> None:
        self._model, self._labels, self.order = model, labels, model.order

    def start(self, state: Any) -> tuple[WordScorer, bytes]:
        state = self._model.get_start_state() if state is None else state
        scorer = PythonModel(self._model, self._labels.texts, state)
        return scorer, bytes(scorer.state_size)

    def state_from(self, scorer: Any, data: bytes) -> Any:
        return scorer.states[memoryview(data).cast("q")[0]]


class CompiledScoring(Scoring):
    """For a `LanguageModel`, or a `MultiLanguageModel` of them. Weights are read at each start."""

    def __init__(
        self, models: Sequence[LanguageModel], vocabularies: Vocabularies, labels: LabelTexts
    ) -> None:
        self._models, self.order = models, max(model.order for model in models)
        self._entries = vocabularies.entries
        self._trie: LabelTrie = vocabularies.trie.for_labels(labels)
        opened = [model._kenlm_model._model._parts() for model in models]
        self._scorers = [each.scorer for each in opened]
        self._starts = [open_start_logprobs(each.container) for each in opened]
        self._state_ends = [0, *accumulate(scorer.state_size for scorer in self._scorers)]

    def start(self, state: Any) -> tuple[WordScorer, bytes]:
        count = len(self._models)
        total = self._weighted(0)
        for place in range(1, count):
            total = ModelSum(total, self._weighted(place), 1 / count if place == count - 1 else 1)
        if state is None:
            states = [model.get_start_state() for model in self._models]
        else:
            states = options.items("lm_start_state", state) if count > 1 else [state]
        if len(states) != count or not all(isinstance(each, kenlm.State) for each in states):
            raise OptionError("lm_start_state must be the state of one of this decoder's beams")
        pairs = zip(self._models, states, strict=True)
        return total, b"".join(model._kenlm_model._state_as_bytes(each) for model, each in pairs)

    def state_from(self, scorer: Any, data: bytes) -> Any:
        states = [
            model._kenlm_model._state_from_bytes(data[start:stop])
            for model, (start, stop) in zip(self._models, pairwise(self._state_ends), strict=True)
        ]
        return states if len(states) > 1 else states[0]

    def _weighted(self, place: int) -> WordScorer:
        model, start = self._models[place], self._starts[place]
        weights = {name: _weight(name, getattr(model, name)) for name in NUMERIC_WEIGHTS}
        return WeightedModel(
            self._scorers[place],
            None if start is None else start.after,
            self._trie,
            self._entries[place],
            weights | {"score_boundary": model.score_boundary},
        )


def scoring_for(model: AbstractLanguageModel | None, labels: LabelTexts) -> Scoring:
    if model is None:
        return Scoring()
    if type(model) is LanguageModel and _compiles(model):
        return CompiledScoring([model], model._shared.vocabularies, labels)
    if type(model) is MultiLanguageModel and all(map(_compiles, model._language_models)):
        return CompiledScoring(model._language_models, model._vocabularies, labels)
    return PythonScoring(model, labels)


def _compiles(model: AbstractLanguageModel) -> bool:
    """A subclass may score in a way of its own."""
    return type(model) is LanguageModel and not rewrites_words(model._kenlm_model)


class Searches:
    """The searches of one call, which share its options."""

    def __init__(
        self,
        labels: LabelTexts,
        scoring: Scoring,
        beam_width: int,
        beam_prune_logp: float,
        token_min_logp: float,
        prune_history: bool,
        hotwords: Iterable[str] | None,
        hotword_weight: float,
    ) -> None:
        self._labels, self._scoring = labels, scoring
        words = words_of(hotwords)
        self._hotwords = _hotword_table(tuple(words), labels) if words else None
        self._beam_width = options.integer("beam_width", beam_width, 1, 2**31)
        token_min_logp = options.number("token_min_logp", token_min_logp, -math.inf, math.inf)
        self._label_threshold = math.inf if token_min_logp <= TOKEN_FLOOR else -token_min_logp
        self._settings = {
            "beam_width": self._beam_width,
            "beam_prune_logp": options.number("beam_prune_logp", beam_prune_logp, -math.inf, 0),
            "token_min_logp": token_min_logp,
            "token_floor": TOKEN_FLOOR,
            "hotword_weight": _weight("hotword_weight", hotword_weight),
            "prune_history": prune_history,
            "recent_words": max(scoring.order - 1, 1),
        }

    def beams(self, logits: Any, state: Any = None, most: int | None = None) -> list[OutputBeam]:
        rows = self._checked_rows(logits)
        frames = sparse(
            rows,
            max(self._label_threshold, 0),
            most_labels=rows.shape[1],
            temperature=1,
            may_be_probabilities=_sum_to_one(rows[:FRAMES_TO_SUM]),
            skips_padding=False,
        )
        scorer, start = self._scoring.start(state)
        search = WordwiseSearch(self._labels, scorer, start, self._hotwords, self._settings)
        feed(search, frames)
        beams = []
        for data, words, acoustic, score in search.finish(most or self._beam_width):
            if self._labels.write_spaces:
                words = [(part, span) for word, span in words for part in word.split()]
            text = " ".join([word for word, _ in words])
            beams.append((text, self._scoring.state_from(scorer, data), words, acoustic, score))
        return beams

    def batch(self, pool: Any, inputs: Any, most: int | None = None) -> list[list[OutputBeam]]:
        """Threads take the place of the pool's processes, so that nothing is pickled."""
        threads = 1
        if pool is not None and self._scoring.is_compiled:
            threads = thread_count(getattr(pool, "_processes", None))
        return Job(threads).map(lambda logits: self.beams(logits, most=most), list(inputs))

    def _checked_rows(self, logits: Any) -> Rows:
        rows, columns = as_rows(logits), len(self._labels.texts)
        if rows.shape[1] != columns:
            raise InputError(
                f"the logits have the shape {rows.shape}, but the alphabet has {columns} labels, "
                'the blank among them; it is added at the end unless a label is "" or "<pad>"'
            )
        return rows


# Programs pass the same hotwords with every input, and the table takes as long as a short search.
@lru_cache(maxsize=4)
def _hotword_table(words: tuple[str, ...], labels: LabelTexts) -> Hotwords:
    return Hotwords(words, labels)


def _weight(name: str, value: float) -> float:
    return options.number(name, value, -LARGEST_WEIGHT, LARGEST_WEIGHT)


def _sum_to_one(rows: Rows) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return bool((abs(rows.sum(axis=1, dtype=float) - 1) < SUM_TOLERANCE).all())
