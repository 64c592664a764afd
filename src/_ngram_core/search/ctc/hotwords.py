"""Hotwords and lexicons: the caller's phrases, in the symbols that the labels write."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.notices import warn
from _ngram_core.search.ctc import matching
from _ngram_core.search.ctc.fitting import FittedModel
from _ngram_core.search.ctc.hotword_scorer import HotwordScorer, mark_boundaries
from _ngram_core.search.ctc.labels import Labels
from _ngram_core.search.ctc.symbol_tables import (
    SYMBOL,
    Kind,
    SymbolMap,
    SymbolSequences,
    SymbolTrie,
    kind_of,
)
from _ngram_core.search.ctc.text_scorer import score_phrase
from _ngram_core.search.ctc.word_list import WordList

Hotwords = Iterable[str] | Mapping[str, float | None]
Floats = NDArray[np.float64]
# None stands for the decoder's `hotword_bonus`.
PhraseWeights = dict[str, float | None]

LONGEST_PHRASE = 1000
# In a list of up to so many phrases, each gets the whole bonus.
SHORT_LIST = 100
# The phrases of a longer list are together no likelier than this.
LIST_SHARE = 0.05
# A larger weight could change nothing more, and would overflow the search's probabilities.
HEAVIEST = 200


class Phrases:
    """Phrases and the labels' characters in one alphabet. With `case`, both are put into it."""

    def __init__(self, name: str, texts: list[str], labels: Labels, case: str | None) -> None:
        for text in texts:
            if not isinstance(text, str) or len(text) > LONGEST_PHRASE:
                raise OptionError(
                    f"each of {name} must be a text of at most {LONGEST_PHRASE:,} characters; "
                    f"got {reprlib.repr(text)}"
                )
        characters = matching.writable_characters(labels, "".join(texts))
        recase = matching.recasing(case, matching.are_turkic(labels))

        def rewrite(text: str) -> str:
            text = " " if text.isspace() else recase(text).replace("\u2019", "'")
            return matching.decomposed(text)

        self.forms = {character: rewrite(character) for character in characters}
        self.texts = [rewrite(" ".join(text.split())) for text in texts]
        written = set("".join(self.forms.values()))
        self.unspelled = [
            text for text, form in zip(texts, self.texts, strict=True) if not written >= set(form)
        ]

    def warn_of_unspelled(self, what: str) -> None:
        if self.unspelled:
            more = f", nor {len(self.unspelled) - 1:,} more" if len(self.unspelled) > 1 else ""
            first = self.unspelled[0][:80]
            warn(f"the labels cannot spell the {what} {first!r}{more}", UserWarning)


def word_list(lexicon: list[str], labels: Labels) -> tuple[WordList, Callable[[str], str]]:
    """Return the lexicon for the search, and what gives each word of a text its listed case."""
    case, listed = matching.case_of_labels(labels), {}
    lower = matching.recasing("lower", matching.are_turkic(labels))
    if case == "mixed":
        words = {word for entry in lexicon for word in str(entry).split()}
        # Entries match in any case, unless that would confuse two of them.
        if len(by_lower := {lower(word): word for word in words}) == len(words):
            case, listed = "lower", by_lower
    phrases = Phrases("lexicon", lexicon, labels, case)
    texts = [text for text in phrases.texts if text]
    if len(phrases.unspelled) == len(texts):
        raise OptionError(f"the labels can spell no entry of the lexicon, {reprlib.repr(lexicon)}")
    phrases.warn_of_unspelled("lexicon's entry")
    spellings = SymbolSequences(texts)

    def kind(symbol: str) -> Kind:
        # A word can end in a vowel sign, and the next one follow it without a space.
        is_unspaced = matching.is_unspaced(symbol)
        return Kind.UNSPACED if is_unspaced else kind_of(symbol)

    symbols = SymbolMap(phrases.forms, spellings.numbers, kind, Kind.UNSPACED)
    trie = SymbolTrie(spellings.symbols, spellings.lengths)
    return WordList(symbols, trie.nodes), lambda word: listed.get(lower(word), word)


class HotwordList:
    """The caller's hotwords, from which a scorer is made for each setting of the weights."""

    def __init__(self, given: PhraseWeights, labels: Labels, model: FittedModel | None) -> None:
        self._given = given
        self._labels, self._model = labels, model
        self._scorers: dict[tuple[bool, float, float, float], HotwordScorer] = {}
        if self._given:
            self._phrases.warn_of_unspelled("hotword")

    def scorer(
        self, has_spaces: bool, bonus: float, alpha: float, spelling_weight: float
    ) -> HotwordScorer | None:
        """`bonus` is for the phrases that have no weight of their own."""
        if not self._given:
            return None
        key = has_spaces, bonus, alpha, spelling_weight
        scorer = self._scorers.get(key)
        if scorer is None:
            scorer = self._new_scorer(*key)
            self._scorers = {key: scorer}
        return scorer

    @cached_property
    def _phrases(self) -> Phrases:
        # Phrases match in any case. Which one is written is up to the recogniser and the model.
        case = matching.case_of_labels(self._labels)
        case = "lower" if case == "mixed" else case
        return Phrases("hotwords", list(self._given), self._labels, case)

    @cached_property
    def _model_scores(self) -> tuple[Floats, Floats]:
        """Each phrase's log probability, and the part of it that spells unknown words."""
        assert self._model is not None
        lm, items = self._model.scorer, self._model.as_items
        scores = np.array([score_phrase(lm, items(text)) for text in self._given])
        return scores[:, 0], scores[:, 1]

    def _weights(self, bonus: float, alpha: float, spelling_weight: float) -> Floats:
        """Return what each phrase adds to a text's score."""
        stated = np.array(list(self._given.values()), float)
        weights = np.where(np.isnan(stated), bonus, stated).clip(-HEAVIEST, HEAVIEST)
        if self._model is None or not alpha:
            return weights
        logprobs, spellings = self._model_scores
        # The caller vouches for the unknown words, so they share the probability of all such words.
        refunds = np.maximum(-spellings - math.log(max(1, int(np.count_nonzero(spellings)))), 0)
        refunds *= weights > 0
        # A long list cannot make all its phrases likely: each gets at most an even share.
        if len(weights) > SHORT_LIST and bonus > 0:
            room = math.log(LIST_SHARE / (len(weights) - SHORT_LIST)) - (logprobs + refunds)
            weights = np.where(np.isnan(stated), (alpha * room).clip(0, bonus), weights)
        weights += spelling_weight * refunds
        return weights.clip(max=HEAVIEST)

    def _new_scorer(self, has_spaces: bool, *numbers: float) -> HotwordScorer:
        def kind(symbol: str) -> Kind:
            plain = kind_of(symbol)
            return plain if has_spaces or plain is Kind.JOINER else Kind.UNSPACED

        texts = [text if has_spaces else text.replace(" ", "") for text in self._phrases.texts]
        by_text = dict(zip(texts, self._weights(*numbers).tolist(), strict=True))
        by_text.pop("", None)
        spellings = SymbolSequences(list(by_text))
        table = np.array([(0, 0), *((n, kind(x)) for x, n in spellings.numbers.items())], SYMBOL)
        sequences, lengths = mark_boundaries(table[spellings.symbols], spellings.lengths)
        trie = SymbolTrie(sequences, lengths)

        weights = np.array(list(by_text.values()), float)
        ending = np.zeros(len(trie.nodes))
        ending[trie.ends] = weights
        # A phrase is paid in advance, or it would be pruned unfinished. Its first letters say
        # little, so the payment grows with the square of the part that has matched.
        rate = trie.gathered(np.maximum, trie.parents[trie.ends], weights / (lengths - 1) ** 2)
        trie.nodes["look_ahead"][:-1] = rate * np.maximum(trie.depths() - 1, 0) ** 2
        symbols = SymbolMap(self._phrases.forms, spellings.numbers, kind, Kind.UNSPACED)
        return HotwordScorer(symbols, trie.nodes, ending)


def weights_by_phrase(hotwords: Hotwords) -> PhraseWeights:
    if isinstance(hotwords, Mapping):
        return {
            phrase: weight and options.number(f"the weight of {phrase!r}", weight, -math.inf, 1e6)
            for phrase, weight in hotwords.items()
        }
    phrases = options.items("hotwords", hotwords)
    if not all(isinstance(phrase, str) for phrase in phrases):
        raise OptionError("hotwords must be a list of texts, or map each text to its weight")
    return dict.fromkeys(phrases)
