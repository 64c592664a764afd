"""What a language model's tokens are, to a recogniser: words, characters, or its own labels."""

import re
from collections.abc import Callable, Sequence
from itertools import compress
from unicodedata import category

import numpy as np

from _ngram_core.query.opening import OpenModel
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.words import MARKERS
from _ngram_core.search.ctc.conventions import PIECE_SPACE
from _ngram_core.search.ctc.labels import CONTROL, SPACE, Labels
from _ngram_core.search.ctc.matching import Rewrite, composed, whole_characters

COMMON_TOKENS = 1000
# What other tools' character models have for the space, besides names such as <space>.
SPACE_SIGNS = ("|", PIECE_SPACE, "_", "#", "@", "^")
# A sign that is rarer than this, as a share of a character model's unigrams, is no space.
SPACE_SHARE = 0.01
# A model has at least so many letters, or so many ids, before its shape says anything.
FEWEST_LETTERS, FEWEST_IDS = 12, 100
# NeMo writes token n as this character plus n.
NEMO_OFFSET = 100
TOKEN_ID = re.compile("0|[1-9][0-9]{0,8}")


class Tokens:
    """A model's vocabulary, and what its common tokens say about it."""

    def __init__(self, model: OpenModel) -> None:
        self.model = model
        self.all = list(model.vocabulary)
        self.unigrams = model.scorer.unigrams()
        # An imported model need not list its commonest words first, so long lists are sorted.
        ids = len(MARKERS) + np.argsort(-self.unigrams[len(MARKERS) :], kind="stable")
        ids = ids[:COMMON_TOKENS]
        self._common = [self.all[number] for number in ids.tolist()]
        self._shares = 10 ** self.unigrams[ids]
        self._shares /= max(self._shares.sum(), 1e-300)
        # Without markers such as <noise>, which say nothing about the script or the case.
        self.common = [
            word for word in self._common if not CONTROL.fullmatch(word) and word.strip()
        ]

    def share(self, test: Callable[[str], bool]) -> float:
        """Return roughly what share of the tokens in running text pass a test."""
        return float(self._shares @ np.fromiter(map(test, self._common), bool))

    def are_characters(self) -> bool:
        """One token may be longer, if there are enough others: it is the name for the space."""
        longer = sum(len(composed(word)) > 1 for word in self.common)
        return self.model.tokenizer.unit == "char" or longer <= (len(self.common) > FEWEST_LETTERS)

    def space(self, labels: Labels) -> int | None:
        """Return the id of a character model's token for the space, if it has one."""
        written = whole_characters(labels)

        def could_be_space(word: str) -> bool:
            if len(composed(word)) > 1 or word in SPACE_SIGNS:
                return True
            return word not in written and (word == "*" or category(word[0]).startswith("S"))

        spaces = [word for word in self._common if word == " " or SPACE.fullmatch(word)]
        if self.model.tokenizer.unit != "char":
            frequent = compress(self._common, self._shares > SPACE_SHARE)
            spaces += filter(could_be_space, frequent)
        return self.all.index(spaces[0]) if spaces else None


def label_tokens(tokens: Tokens, labels: Labels, recase: Rewrite) -> list[str] | None:
    """Return the model's token for each label, or None if it is no model of the labels."""
    numbers = range(len(labels))
    if tokens.model.tokenizer.integers or _are_ids(tokens, labels):
        _require_same_tokenizer(tokens, labels)
        return [str(number) for number in numbers]
    if _are_nemo_ids(tokens, labels):
        return [chr(NEMO_OFFSET + number) for number in numbers]
    if tokens.are_characters() and labels.convention != "words":
        return None

    def form(name: str) -> str:
        return composed(recase(name))

    names = {form(label.name) for label in labels}
    marked = {
        form(label.name) for label in labels if label.text.strip() not in (b"", label.name.encode())
    }
    # Without marks, a model of words has many that are labels too, such as "a" or "我".
    has_marks = not marked.isdisjoint(map(form, tokens.common))
    is_unmarked = labels.convention in ("characters", "words")
    named = tokens.share(lambda word: form(word) in names)
    if not (named >= 0.5 if has_marks else is_unmarked and named >= 0.95):
        return None
    known = set(tokens.all)
    by_form = {form(word): word for word in reversed(tokens.all)}
    return [
        label.name if label.name in known else by_form.get(form(label.name), label.name)
        for label in labels
    ]


def _are_ids(tokens: Tokens, labels: Labels) -> bool:
    """Whether the tokens are the labels' numbers, and not numbers that the labels spell."""
    if not _all(tokens.common, lambda word: bool(TOKEN_ID.fullmatch(word))):
        return False
    names = {label.name for label in labels}
    has_letters = 2 * sum(any(map(str.isalpha, name)) for name in names) > len(names)
    is_digit_model = names.issuperset(tokens.common) and tokens.are_characters()
    # Characters that can spell numbers have a model of their ids only if it knows many of them.
    could_be_spelled = labels.convention == "characters" and names.issuperset("0123456789")
    if is_digit_model or (could_be_spelled and 4 * len(tokens.all) < len(labels)):
        return False
    return has_letters and max(map(int, tokens.common)) <= len(labels)


def _require_same_tokenizer(tokens: Tokens, labels: Labels) -> None:
    """Refuse a model of ids that go far beyond the labels, or that stop far short of them."""
    ids = [int(word) for word in tokens.all if TOKEN_ID.fullmatch(word)]
    beyond = tokens.share(lambda word: word.isdecimal() and int(word) > len(labels))
    stops_short = len(ids) > FEWEST_IDS and 2 * max(ids) < min(len(labels), 3 * len(ids))
    if beyond > 0.05 or stops_short:
        raise OptionError(
            f"the model's tokens are numbers up to {max(ids, default=0):,}, but there are "
            f"{len(labels):,} labels; it must be trained on the ids of the recogniser's tokenizer"
        )


def _are_nemo_ids(tokens: Tokens, labels: Labels) -> bool:
    codes = range(NEMO_OFFSET, NEMO_OFFSET + len(labels) + 1)
    if labels.convention == "characters":
        return False
    if not _all(tokens.common, lambda word: len(word) == 1 and ord(word) in codes):
        return False
    # A model of real characters can lie in that range too, but then the labels write them all.
    written = {character.lower() for character in whole_characters(labels)}.union(SPACE_SIGNS)
    unwritten = sum(word.lower() not in written for word in tokens.common)
    return unwritten > len(tokens.common) / 10 or max(tokens.common) <= "z"


def _all(words: Sequence[str], test: Callable[[str], bool]) -> bool:
    return bool(words) and all(map(test, words))
