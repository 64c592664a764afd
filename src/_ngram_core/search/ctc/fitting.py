"""Fitting a language model to what a recogniser's labels write."""

import math
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.words import MARKERS, MISSING, UNK
from _ngram_core.search.ctc import matching
from _ngram_core.search.ctc.alphabet import Alphabet
from _ngram_core.search.ctc.labels import CONTROL, SPACE, Label, Labels
from _ngram_core.search.ctc.lm_scorer import LMScorer
from _ngram_core.search.ctc.model_units import Tokens, label_tokens
from _ngram_core.search.ctc.spelling_model import train_spelling_model
from _ngram_core.search.ctc.symbol_tables import SymbolSequences, SymbolTrie

# The share of running words that are taken to be outside the vocabulary. What models give <unk>
# ranges from this down to 1e-100, and says more about their smoothing than about the text.
UNKNOWN_PRIOR = 0.01
# The spelling model learns from so many words.
SPELLING_WORDS = 100_000
# No recogniser spells a longer word right, and each symbol is one more level of the trie.
LONGEST_WORD = 256
# So many characters of earlier text are more than any model's context.
LONGEST_CONTEXT = 2000


class FittedModel:
    """A language model as the search uses it with one set of labels."""

    def __init__(self, model: OpenModel, labels: Labels) -> None:
        tokens = Tokens(model)
        _require_smoothing(model)
        self._labels, self._space_name = labels, " "
        self._recase = matching.common_case(labels, tokens.common)
        self._in_labels_case = matching.recasing(
            matching.case_of_labels(labels), matching.is_turkic(tokens.common)
        )
        self._label_ids: list[int] | None = None
        if names := label_tokens(tokens, labels, self._recase):
            self.unit = "labels"
            ids = {word: number for number, word in enumerate(tokens.all)}
            self._label_ids = [ids.get(name, UNK) for name in names]
            words = self._texts_of_known_labels(self._label_ids)
        else:
            self.unit = "characters" if tokens.are_characters() else "words"
            words = dict(enumerate(tokens.all))
        space = tokens.space(labels) if self.unit == "characters" else None
        if space is not None:
            self._space_name = words.pop(space)

        # Composed characters are tokens as they are, unless the labels write them in parts.
        in_parts = any(map(_combines, matching.whole_characters(labels)))
        self._split = matching.decomposed if in_parts or self.unit == "words" else matching.composed
        spellings = self._spell(words)
        symbols = SymbolSequences(list(spellings.values()))
        characters, by_character = set("".join(words.values())), self.unit == "characters"
        self.alphabet = Alphabet(
            labels, model.tokenizer, characters, symbols, self._form, by_character
        )
        if self.unit != "labels":
            self._require_spelling(tokens, labels)
        self.scorer = self._scorer(tokens, spellings, symbols, space)

    def token(self, place: int | None, label: Label) -> int:
        """Return the id by which a model of labels scores this one, or MISSING."""
        if self._label_ids is None or place is None or not label.text:
            return MISSING
        token = self._label_ids[place]
        is_free = token == UNK and (label.text.isspace() or self.alphabet.is_foreign(label))
        return MISSING if is_free else token

    def as_items(self, text: str) -> Iterable[str | int]:
        """Return the end of a caller's text as the scorer takes it: characters, or labels' ids."""
        text = " ".join(self._in_labels_case(text[-LONGEST_CONTEXT:]).split())
        if not text:
            return ""
        return text + " " if self._label_ids is None else self._as_labels(f" {text} ".encode())

    @cached_property
    def _tokens_by_text(self) -> tuple[dict[bytes, int], int]:
        """Each label's token, and the length of the longest label."""
        tokens = {label.text: self.token(place, label) for place, label in enumerate(self._labels)}
        return tokens, max(map(len, tokens))

    def _as_labels(self, text: bytes) -> list[int]:
        """Cut text into labels, always the longest that fits, which is near what tokenizers do."""
        (tokens, longest), start, found = self._tokens_by_text, 0, []
        while start < len(text):
            sizes = range(min(longest, len(text) - start), 0, -1)
            piece = next((x for size in sizes if (x := text[start : start + size]) in tokens), b"")
            found.append(tokens.get(piece, MISSING))
            # A label with a space at each end shares the second with the next one.
            start += max(1, len(piece) - (piece[:1] == piece[-1:] == b" "))
        return [token for token in found if token != MISSING]

    def _texts_of_known_labels(self, ids: list[int]) -> dict[int, str]:
        return {
            number: label.text.decode(errors="ignore").replace(" ", "")
            for number, label in zip(ids, self._labels, strict=True)
            if number >= len(MARKERS)
        }

    def _form(self, text: str) -> str:
        return self._split(self._recase(text))

    def _spell(self, words: dict[int, str]) -> dict[int, str]:
        """Return the symbols of each word that a recogniser could write."""
        return {
            number: self._form(word)
            for number, word in words.items()
            if len(word) <= LONGEST_WORD and not _is_marker(word)
        }

    def _require_spelling(self, tokens: Tokens, labels: Labels) -> None:
        def is_spelled(word: str) -> bool:
            return (
                self.alphabet.written >= set(self._form(word))
                or _is_marker(word)
                or word == self._space_name
            )

        if tokens.common and tokens.share(is_spelled) < 0.5:
            raise OptionError(
                f"the labels cannot spell most of the model's words, such as {tokens.common[:5]}; "
                f"train it on text in their script. They were read as {labels!r}"
            )

    def _scorer(
        self, tokens: Tokens, spellings: dict[int, str], symbols: SymbolSequences, space: int | None
    ) -> LMScorer:
        trie = SymbolTrie(symbols.symbols, symbols.lengths)
        ids = np.fromiter(spellings, np.uint32, len(spellings))
        unigrams = math.log(10) * tokens.unigrams
        probabilities = np.exp(unigrams[ids])
        trie.nodes["look_ahead"][:-1] = np.log(
            trie.gathered(np.add, trie.ends, probabilities) + 1e-30
        )
        likeliest_first = np.lexsort((-probabilities, trie.ends))

        speller, speller_ids = None, np.zeros(0, np.uint32)
        if self.unit == "words":
            common = np.argsort(-probabilities, kind="stable")[:SPELLING_WORDS]
            texts = [spellings[number] for number in ids[common].tolist()]
            speller, speller_ids = train_spelling_model(texts, list(symbols.numbers))
            unknown_prior = math.log(UNKNOWN_PRIOR)
        else:
            # An unseen character or label is as likely as the rarest that was seen.
            unknown_prior = math.log(probabilities[probabilities > 0].min(initial=UNKNOWN_PRIOR))
        return LMScorer(
            tokens.model.scorer,
            self.unit,
            self.alphabet.map,
            trie.nodes,
            ids[likeliest_first],
            speller,
            speller_ids,
            MISSING if space is None else space,
            unknown_prior,
            unknown_prior - max(unigrams[UNK], -1000),
            _letter_bonus(probabilities) if self.unit == "characters" else 0,
        )


def _letter_bonus(unigrams: NDArray[np.float64]) -> float:
    """Return about what a letter costs in running text: half the entropy of the unigrams.

    Unless each letter gets that back, a model of Chinese gains by dropping any that is blurred.
    """
    seen = unigrams[unigrams > 0]
    return float(-seen @ np.log(seen)) / 2


def _is_marker(word: str) -> bool:
    """Whether a token is one like <s> or [noise], which is not spelled out."""
    return word[:1] in "<[" and bool(CONTROL.fullmatch(word) or SPACE.fullmatch(word))


def _combines(character: str) -> bool:
    """Whether a character may be a later part of a composed one: a mark, or a Hangul jamo."""
    return unicodedata.category(character)[0] == "M" or "\u1160" <= character <= "\u11ff"


def _require_smoothing(model: OpenModel) -> None:
    described = model.info()
    if all(part["smoothing"] == "mle" for part in described.get("components", [described])):
        raise OptionError(
            "an MLE model rules out every word sequence that it has not seen, so it cannot guide "
            'a decoder; use model.resmooth("kneser-ney")'
        )
