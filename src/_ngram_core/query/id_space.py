"""The numbers by which a model's callers name its words.

A model of text goes by its vocabulary's ids. A model of a tokenizer's integers goes by those
integers in every call, and they are translated here.
"""

from collections.abc import Sized
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime.arrays import Sentence
from _ngram_core.runtime.errors import InputError, OptionError, UnsupportedError
from _ngram_core.runtime.words import UNK
from _ngram_core.store.vocabulary import Vocabulary
from _ngram_core.text.collector import WordCollector

Ids = NDArray[np.int64]

# Far more than any tokenizer has. Larger integers are hashes, and cannot index an array.
MOST_COLUMNS = 1 << 24


class TokenizerIds:
    """Translates a tokenizer's integers into the ids of the vocabulary that spells them."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        known = sorted(
            (int(word), number) for number, word in enumerate(vocabulary) if _is_integer(word)
        )
        self._tokens, self._ids = np.array(known, np.int64).reshape(-1, 2).T.copy()
        self.size = known[-1][0] + 1 if known else 0

    def vocabulary_ids(self, tokens: Ids) -> Ids:
        """Return each integer's id, which is `<unk>`'s if the model lacks it."""
        if tokens.min(initial=0) < 0:
            raise InputError(f"the token {tokens.min()} is negative or too large; drop any padding")
        if self.size <= MOST_COLUMNS:
            return self._table.take(tokens, mode="clip")
        places = np.minimum(self._tokens.searchsorted(tokens), len(self._tokens) - 1)
        return np.where(self._tokens[places] == tokens, self._ids[places], UNK)

    def columns(self, size: int | None = None) -> Ids:
        """Return the ids of the integers from 0 up to `size`, by default the model's own."""
        size = self.size if size is None else size
        if size > MOST_COLUMNS:
            raise UnsupportedError(
                f"an array with a column for each of {size:,} integers is too large; "
                "pass a smaller size=, or give score_candidates the integers that you need"
            )
        return self.vocabulary_ids(np.arange(size))

    @cached_property
    def _table(self) -> Ids:
        """The ids by integer. The last entry stands for all larger integers."""
        table = np.full(self.size + 1, UNK, np.int64)
        table[self._tokens] = self._ids
        return table


def ids_of(model: Queryable, words: Any, integers: TokenizerIds | None) -> Ids:
    """Return a new array with the vocabulary's id of each word, given as `step` takes it."""
    # Numpy would first copy strings into an array as wide as the longest.
    has_strings = isinstance(words, list | tuple) and any(map(isinstance, words, repeat(str)))
    given = words if has_strings else np.asarray(words)
    if has_strings or (given.ndim == 1 and given.dtype.kind == "U"):
        ids = model._word_ids(given)
        if len(ids) != len(given):
            raise OptionError("normalising splits one of these words; give its tokens in turn")
        return ids.astype(np.int64)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise TypeError("words must be a list or an array of words or of ids")
    numbers: Ids = given.astype(np.int64)
    return numbers if integers is None else integers.vocabulary_ids(numbers)


def tokens_of(model: Queryable, text: Sentence, *, literally: bool) -> list[str]:
    """Split a context, or else the start of a sentence, keeping words that the model lacks."""
    opened, words = model._parts(), WordCollector()
    encoder = opened.tokenizer.encoder(words)
    if not isinstance(text, str) and not opened.tokenizer.integers:
        text = text if isinstance(text, Sized) else list(text)
        model._ids(text)  # This refuses an id that no word has.
        text = [word if isinstance(word, str) else opened.vocabulary[word] for word in text]
    ids = encoder.encode_literally(text) if literally else encoder.encode_prompt(text)
    return [words[word] for word in ids.tolist()]


def _is_integer(word: str) -> bool:
    """Whether the word is how the encoder spells some integer token."""
    return len(word) <= 19 and word.isdecimal() and word == str(int(word)) and int(word) < 2**63
