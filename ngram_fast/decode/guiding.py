"""Fitting a model to a recogniser's labels."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from _ngram_core.base.errors import OptionError
from _ngram_core.base.words import MARKERS, MISSING, UNK
from _ngram_core.decode.guide import FLAGS, LABEL, SYMBOL, Guide
from ngram_fast import options
from ngram_fast.casing import case_of, common_words
from ngram_fast.decode.labels import Label
from ngram_fast.model import Model
from ngram_fast.notices import warn
from ngram_fast.training import train

# The log10 share of running words that are taken to be outside the vocabulary. What models give
# <unk> ranges from this down to -100, and says more about their smoothing than about speech.
UNKNOWN_PRIOR = -2.0
SPELLING_ORDER = 4
# The rarer a word, the more it looks like an unknown one.
SPELLING_WORDS = 100_000
# In a phrase of hotwords, words that are this common or this short would only do harm.
COMMONEST, SHORT = 300, 3


def _most_are(model: Model, test: Callable[[str], bool]) -> bool:
    """Whether most running words of the model pass a test."""
    words = common_words(model)
    weights = 10 ** model._parts().scorer.unigrams()[len(MARKERS) : len(MARKERS) + len(words)]
    return bool(weights @ list(map(test, words)) >= weights.sum() / 2)


def _folded(text: str) -> str:
    """Spell a word as labels would one by one: accents apart, and no final sigma."""
    return unicodedata.normalize("NFD", text).replace("\u03c2", "\u03c3")


def _alphabet(labels: Sequence[Label], model: Model) -> set[str]:
    text = " ".join(label.text or "" for label in labels)
    return set(_folded(model._tokenizer.rewrite(case_of(model)(text))))


def is_subword_model(labels: Sequence[Label], model: Model) -> bool:
    """Whether the model's words are the labels, marks of word boundaries included.

    A model that fits the labels neither that way nor by spelling is refused.
    """
    match, words = case_of(model), common_words(model)
    names = {match(label.name) for label in labels}
    marked = {match(label.name) for label in labels if label.text not in (None, label.name)}
    if (
        model.unit == "word"
        and not marked.isdisjoint(words)
        and _most_are(model, names.__contains__)
    ):
        return True
    alphabet = _alphabet(labels, model)
    if not _most_are(model, lambda word: alphabet.issuperset(_folded(word))):
        raise OptionError(
            f"the labels cannot spell most of the model's words, such as {words[:5]}; train it on "
            'text in their script and case, for instance with normalize="upper" or "lower"'
        )
    if model.unit == "word" and not any(label.starts_word for label in labels):
        raise OptionError("no label ends a word; name the delimiter, or use a character model")
    return False


def make_guide(labels: Sequence[Label], model: Model, subwords: bool) -> Guide:
    normalize = model._tokenizer.rewrite
    match = case_of(model)
    words = [] if subwords or model.unit == "char" else model.vocabulary[len(MARKERS) :]
    speller = None
    if words:
        spellings = [list(_folded(word)) for word in words[:SPELLING_WORDS]]
        speller = train(spellings, SPELLING_ORDER, "witten-bell", "index")

    rows = []
    symbols: list[tuple[int, int]] = []
    tokens: list[int] = []
    for label in labels:
        text = normalize(match(label.text or ""))
        flags = FLAGS["silent"] * (label.text is None) | FLAGS["starts_word"] * label.starts_word
        flags |= FLAGS["punctuation"] * (bool(words) and text.startswith(" "))
        first = len(symbols), len(tokens)
        characters = list((_folded(text) if words else text).replace(" ", ""))
        ids = speller._ids(characters).tolist() if speller else [UNK] * len(characters)
        symbols += zip(map(ord, characters), ids, strict=True)
        if subwords and label.text is not None:
            tokens += model._ids([match(label.name)]).tolist()
        elif not words:
            tokens += model._ids(characters).tolist()
        rows.append((flags, first[0], len(symbols), first[1], len(tokens)))

    unigrams = model._parts().scorer.unigrams()
    shift = UNKNOWN_PRIOR - max(unigrams[UNK], -1000)
    guide = Guide(
        model._parts().scorer,
        speller._parts().scorer if speller else None,
        np.array(rows, LABEL),
        np.array(symbols, SYMBOL),
        np.array(tokens, np.uint32),
        model.vocabulary.index(" ")
        if model.unit == "char" and " " in model.vocabulary
        else MISSING,
        UNKNOWN_PRIOR,
        shift,
    )
    for number, word in enumerate(words, len(MARKERS)):
        guide.add(_folded(word), number, unigrams[number], False)
    return guide


def favouring(
    hotwords: Iterable[str], guide: Guide, labels: Sequence[Label], model: Model, subwords: bool
) -> Guide:
    """Return a guide from `make_guide` with these words marked. It is left as it was."""
    if not (phrases := options.items("hotwords", hotwords)):
        return guide
    guide, alphabet, match = guide.copy(), _alphabet(labels, model), case_of(model)
    spelled = not subwords and model.unit == "word"
    for phrase in (model._tokenizer.rewrite(match(str(text))).split() for text in phrases):
        for word in phrase:
            if not alphabet.issuperset(_folded(word)):
                warn(f"the labels cannot spell the hotword {word[:80]!r}", UserWarning)
            number = model.vocabulary.index(word) if spelled and word in model.vocabulary else UNK
            if len(phrase) == 1 or not (0 < number < COMMONEST or len(word) <= SHORT):
                outlook = model.logprob(word) if number else UNKNOWN_PRIOR
                guide.add(_folded(word) if spelled else word, number, outlook, True)
    return guide
