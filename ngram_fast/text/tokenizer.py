"""How a model turns text into tokens. It is stored with the model and applies to every query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from _ngram_core.base.errors import InputError, OptionError
from _ngram_core.base.words import MARKERS
from _ngram_core.text.encoder import Encoder
from _ngram_core.text.lexicon import Lexicon
from ngram_fast import options
from ngram_fast.text.normalization import Rewrite, choose_steps, normalizer
from ngram_fast.text.spellings import Spellings

UNITS = ("word", "char", "integer")


@dataclass(frozen=True)
class Tokenizer:
    unit: str = "word"
    normalize: tuple[str, ...] = ()
    # Trained on a tokeniser's integers, which the vocabulary then spells in decimal.
    integers: bool = False

    @classmethod
    def of(
        cls, unit: str, normalize: str | Iterable[str] | None, integers: bool = False
    ) -> "Tokenizer":
        steps = choose_steps(normalize)
        if options.choice("unit", unit, UNITS) == "char" and "punctuation" in steps:
            raise OptionError(
                "normalize cannot split off punctuation where every character is a token"
            )
        return cls("word", steps, True) if unit == "integer" else cls(unit, steps, integers)

    @property
    def rewrite(self) -> Rewrite:
        """The normalisation as a function, which may change nothing."""
        return normalizer(self.normalize) or str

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

    def encoder(self, lexicon: Lexicon, vocabulary_size: int = 0) -> Encoder:
        """With a model's vocabulary size, integers are its ids, unless it has a tokeniser's."""
        id_limit = 0 if self.integers else vocabulary_size
        return Encoder(lexicon, self.unit == "char", normalizer(self.normalize), id_limit)


def common_tokenizer(tokenizers: Sequence[Tokenizer]) -> Tokenizer:
    for other in tokenizers[1:]:
        for setting, value in vars(tokenizers[0]).items():
            if getattr(other, setting) != value:
                raise InputError(
                    f"the models split text differently: {setting} is {value!r} in one and "
                    f"{getattr(other, setting)!r} in another"
                )
    return tokenizers[0]
