"""How a model turns text into tokens. It is stored with the model and applies to every query."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from _ngram_core.runtime import options
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.words import MARKERS
from _ngram_core.text.encoder import Encoder
from _ngram_core.text.normalization import SPLITTINGS, Rewrite, choose_steps, normalizer
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.word_lookup import WordLookup

UNITS = ("word", "char", "integer")


@dataclass(frozen=True)
class Tokenizer:
    """A model's settings for splitting and normalising text, from which encoders are made."""

    unit: str = "word"
    normalize: tuple[str, ...] = ()
    # Trained on a tokeniser's integers, which the vocabulary then spells in decimal.
    integers: bool = False
    # Under "unicode", non-ASCII spaces separate words and a hyphen may follow a combining mark.
    splitting: str = "ascii"
    # The version of Unicode by which the training text was normalised, where that is known.
    unicode_version: str | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, unit: str, normalize: str | Iterable[str] | None, integers: bool = False
    ) -> "Tokenizer":
        """Return the tokenizer that a new model is trained with."""
        steps = choose_steps(normalize)
        if options.choice("unit", unit, UNITS) == "char" and "punctuation" in steps:
            raise OptionError(
                "normalize cannot split off punctuation where every character is a token"
            )
        if unit == "integer":
            unit, integers = "word", True
        return cls(unit, steps, integers, "unicode", unicodedata.unidata_version if steps else None)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Tokenizer":
        """Raise ValueError, LookupError or TypeError for what `record` would not have written."""
        settings = {"splitting": "ascii", "unicode_version": None, **record}
        splitting = options.choice("splitting", settings.pop("splitting"), SPLITTINGS)
        version = settings.pop("unicode_version")
        for name, kind in ("integers", bool), ("normalize", list):
            if type(settings[name]) is not kind:
                raise TypeError(f"bad {name}")
        if not isinstance(version, str | None):
            raise TypeError("bad unicode_version")
        return replace(cls.of(**settings), splitting=splitting, unicode_version=version)

    def record(self) -> dict[str, Any]:
        """Return the settings as files keep them, in values that JSON can hold."""
        record = {"unit": self.unit, "normalize": list(self.normalize), "integers": self.integers}
        # Without these an import has one fingerprint in every format, and its pickled states fit.
        if self.splitting != "ascii":
            record["splitting"] = self.splitting
        if self.unicode_version is not None:
            record["unicode_version"] = self.unicode_version
        return record

    @property
    def is_plain(self) -> bool:
        """Whether the tokens are words, as they are written."""
        return self.unit == "word" and not self.normalize and not self.integers

    def agrees_with(self, other: "Tokenizer") -> bool:
        """Whether the settings that a user chooses are the same."""
        return replace(self, splitting=other.splitting) == other

    @property
    def rewrite(self) -> Rewrite:
        """The normalisation as a function, which may change nothing."""
        return normalizer(self.normalize, self.splitting) or str

    def fitted_to(self, spellings: Spellings, name: str) -> "Tokenizer":
        """Hold these settings against the commonest words of a file that does not record any."""
        words = spellings.words(stop=1000)[len(MARKERS) :]
        characters = all(len(word) == 1 for word in words)
        normalize = self.rewrite
        if self.unit == "char" and not characters:
            raise OptionError(f'{name} holds words, so unit="char" does not fit it')
        if self.integers and not all(word.isdecimal() for word in words):
            raise OptionError(f'{name} holds words, so unit="integer" does not fit it')
        if 2 * sum(normalize(word).strip() != word.strip() for word in words) > len(words):
            raise OptionError(f"normalising would keep queries from matching most words of {name}")
        # Splitting at spaces could never give a space.
        return replace(self, unit="char") if characters and " " in words else self

    def encoder(self, lookup: WordLookup, vocabulary_size: int = 0) -> Encoder:
        """With a model's vocabulary size, integers are its ids, unless it has a tokeniser's."""
        id_limit = 0 if self.integers else vocabulary_size
        return Encoder(
            lookup,
            characters=self.unit == "char",
            unicode_spaces=self.splitting == "unicode",
            normalize=normalizer(self.normalize, self.splitting),
            id_limit=id_limit,
        )


def common_tokenizer(tokenizers: Sequence[Tokenizer]) -> Tokenizer:
    """Return the tokenizer of a model that is made from several."""
    first = tokenizers[0]
    for other in tokenizers[1:]:
        for setting in "unit", "normalize", "integers":
            if getattr(other, setting) != getattr(first, setting):
                raise InputError(
                    f"the models split text differently: {setting} is "
                    f"{getattr(first, setting)!r} in one and {getattr(other, setting)!r} in another"
                )
    # A model that splits at ASCII spaces may have words that the other way would take apart.
    splittings = {tokenizer.splitting for tokenizer in tokenizers}
    versions = filter(None, (tokenizer.unicode_version for tokenizer in tokenizers))
    return replace(
        first,
        splitting="ascii" if "ascii" in splittings else "unicode",
        unicode_version=next(versions, None),
    )
