"""Fitting a model to a recogniser's labels."""

from collections.abc import Callable, Sequence

import numpy as np

from _ngram_core.base.errors import OptionError
from _ngram_core.base.words import MARKERS, MISSING, UNK
from _ngram_core.decode.guide import FLAGS, LABEL, SYMBOL, Guide
from ngram_fast.decode.labels import Label
from ngram_fast.model import Model
from ngram_fast.text.normalization import normalizer
from ngram_fast.training import train

# The log10 share of running words that are taken to be outside the vocabulary. What models give
# <unk> ranges from this down to -100, and says more about their smoothing than about speech.
UNKNOWN_PRIOR = -2.0
SPELLING_ORDER = 4
# The rarer a word, the more it looks like an unknown one.
SPELLING_WORDS = 100_000
COMMON_WORDS = 1000


def case_matcher(labels: Sequence[Label], model: Model) -> Callable[[str], str]:
    """Return what makes the labels' text the model's case, or refuse if nothing does."""
    normalize = normalizer(model._tokenizer.normalize) or str
    words = model.vocabulary[len(MARKERS) : COMMON_WORDS]
    letters = "".join(words)
    match: Callable[[str], str] = str
    if letters.isupper() or letters.islower():
        match = str.upper if letters.isupper() else str.lower
    alphabet = set(normalize(match("".join(label.text or "" for label in labels)))) | set(
        " #\u2581"
    )
    weights = 10 ** model.distribution()[len(MARKERS) : COMMON_WORDS]
    if weights @ [alphabet.issuperset(word) for word in words] < weights.sum() / 2:
        raise OptionError(
            f"the labels cannot spell most of the model's words, such as {words[:5]}; train it on "
            'text in their script and case, for instance with normalize="upper" or "lower"'
        )
    return match


def is_subword_model(labels: Sequence[Label], model: Model) -> bool:
    """Whether the model's words are the labels themselves, marks of word boundaries included."""
    names = {label.name for label in labels}
    words = model.vocabulary[len(MARKERS) : COMMON_WORDS]
    marked = {label.name for label in labels if label.text not in (None, label.name)}
    return model.unit == "word" and names.issuperset(words) and not marked.isdisjoint(words)


def make_guide(
    labels: Sequence[Label], model: Model, match: Callable[[str], str], hotwords: Sequence[str]
) -> Guide:
    normalize = normalizer(model._tokenizer.normalize) or str
    subwords = is_subword_model(labels, model)
    words = [] if subwords or model.unit == "char" else model.vocabulary[len(MARKERS) :]
    speller = None
    if words:
        spellings = [list(word) for word in words[:SPELLING_WORDS]]
        speller = train(spellings, SPELLING_ORDER, "witten-bell", "index")

    rows = []
    symbols: list[tuple[int, int]] = []
    tokens: list[int] = []
    for label in labels:
        text = normalize(match(label.text or ""))
        flags = FLAGS["silent"] * (label.text is None) | FLAGS["starts_word"] * label.starts_word
        flags |= FLAGS["punctuation"] * (bool(words) and text.startswith(" "))
        first = len(symbols), len(tokens)
        characters = list(text.replace(" ", ""))
        ids = speller._ids(characters).tolist() if speller else [UNK] * len(characters)
        symbols += zip(map(ord, characters), ids, strict=True)
        if subwords and label.text is not None:
            tokens += model._ids([label.name]).tolist()
        elif not words:
            tokens += model._ids(characters).tolist()
        rows.append((flags, first[0], len(symbols), first[1], len(tokens)))

    unigrams = model.distribution()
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
        guide.add(word, number, unigrams[number], False)
    for word in normalize(match(" ".join(hotwords))).split():
        number = model.vocabulary.index(word) if words and word in model.vocabulary else UNK
        guide.add(word, number, unigrams[number] if number else UNKNOWN_PRIOR, True)
    return guide
