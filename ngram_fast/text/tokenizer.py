"""How a model turns text into tokens. It is stored with the model and applies to every query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from _ngram_core.base.errors import InputError
from _ngram_core.text.encoder import Encoder
from _ngram_core.text.lexicon import Lexicon
from ngram_fast import options
from ngram_fast.text.normalization import choose_steps, normalizer

UNITS = ("word", "char")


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
        return cls(options.choice("unit", unit, UNITS), choose_steps(normalize), integers)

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
