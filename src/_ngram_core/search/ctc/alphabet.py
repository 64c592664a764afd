"""How well a language model knows each character that a recogniser can write.

A *foreign* character is one that the model knows nothing about, such as "£" to a model of speech.
An *unfamiliar* one is a sign, a digit or an unseen letter: a model of prose knows little of those.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from _ngram_core.search.ctc import matching
from _ngram_core.search.ctc.labels import Label, Labels
from _ngram_core.search.ctc.symbol_tables import (
    APOSTROPHES,
    Kind,
    SymbolMap,
    SymbolSequences,
    kind_of,
    script_of,
)
from _ngram_core.text.normalization import normalizer
from _ngram_core.text.tokenizer import Tokenizer

# A vocabulary with this share of digits is one of numbers, dates or codes.
DIGIT_SHARE = 0.2
# Bytes that are no whole character, as the error handler "surrogateescape" gives them.
STRAY_BYTES = re.compile("[\udc80-\udcff]+")
# Only bytes can write a character that is not listed, and most of those are like this Chinese one.
UNLISTED_CHARACTER = "\U00020000"


class Alphabet:
    """The labels' characters in the symbols of a model's words.

    `characters` are those of the words as the model has them, and `form` is what made the words
    into `words_in_symbols`. With `by_character`, the model scores each character by itself.
    """

    def __init__(
        self,
        labels: Labels,
        tokenizer: Tokenizer,
        characters: set[str],
        words_in_symbols: SymbolSequences,
        form: matching.Rewrite,
        by_character: bool,
    ) -> None:
        self._numbers = words_in_symbols.numbers
        digits = [number for symbol, number in self._numbers.items() if symbol.isdecimal()]
        in_digits = np.isin(words_in_symbols.symbols, digits).sum()
        self._is_of_codes = in_digits > DIGIT_SHARE * len(words_in_symbols.symbols)
        steps = tokenizer.normalize
        self._is_known = _knowledge(words_in_symbols, self._is_of_codes or "digits" in steps)
        self._by_character, self._splits_punctuation = by_character, "punctuation" in steps

        # `form` sees to the case, and the search sets punctuation apart.
        other_steps = tuple(x for x in steps if x not in ("lower", "upper", "punctuation"))
        normalize = normalizer(other_steps, tokenizer.splitting) or str
        forms = {
            character: matching.nearest_form(character, lambda x: form(normalize(x)), self._numbers)
            for character in matching.writable_characters(labels, characters)
        }
        self.written = set("".join(forms.values()))
        kinds = {symbol: self._kind(symbol) for symbol in self.written}
        self.map = SymbolMap(
            forms, self._numbers, kinds.__getitem__, self._kind(UNLISTED_CHARACTER)
        )

        def characters_with(symbols: set[str]) -> set[str]:
            return {character for character in forms if not symbols.isdisjoint(forms[character])}

        self._foreign = characters_with({x for x in kinds if kinds[x] & Kind.FOREIGN})
        self._unfamiliar = characters_with({x for x in kinds if self._is_unfamiliar(x, kinds[x])})
        self._encoded = " ".join(characters).encode(errors="ignore")

    def is_foreign(self, label: Label) -> bool:
        text = label.text.decode(errors="surrogateescape")
        return not self._foreign.isdisjoint(text) or any(
            part.encode(errors="surrogateescape") not in self._encoded
            for part in STRAY_BYTES.findall(text)
        )

    def is_unfamiliar(self, label: Label) -> bool:
        return not self._unfamiliar.isdisjoint(label.text.decode(errors="ignore"))

    def _kind(self, symbol: str) -> Kind:
        kind = kind_of(symbol)
        if kind is Kind.SPACE:
            return kind
        if not self._is_known(symbol):
            return kind | Kind.FOREIGN
        if self._by_character or (self._splits_punctuation and kind & Kind.PUNCTUATION):
            return kind | Kind.OWN_TOKEN
        return kind

    def _is_unfamiliar(self, symbol: str, kind: Kind) -> bool:
        if self._is_of_codes or kind is Kind.SPACE:
            return False
        is_sign = bool(kind & (Kind.PUNCTUATION | Kind.DIGIT)) and symbol not in APOSTROPHES
        return is_sign or symbol not in self._numbers


def _knowledge(symbols: SymbolSequences, any_digit_will_do: bool) -> Callable[[str], bool]:
    """Return the test of whether a model with these words can judge a symbol.

    It can judge the signs that it has seen, and all letters of the scripts that it has seen. It can
    judge digits if it has seen all ten or is largely made of them, but not from a stray "mp3".
    """
    alphabet = symbols.numbers
    scripts = {script_of(symbol) for symbol in alphabet if symbol.isalpha()}
    digits = [symbol for symbol in alphabet if symbol.isdecimal()]
    if any_digit_will_do:
        zeros = set(map(_zero_of, digits))
    else:
        zeros = {zero for zero, seen in Counter(map(_zero_of, digits)).items() if seen == 10}

    def is_known(symbol: str) -> bool:
        if symbol.isdecimal():
            return _zero_of(symbol) in zeros
        if symbol in alphabet or kind_of(symbol) is Kind.JOINER:
            return True
        return symbol.isalpha() and script_of(symbol) in scripts

    return is_known


def _zero_of(digit: str) -> int:
    """Each script's ten digits are adjacent in Unicode, so its zero names the script."""
    return ord(digit) - int(digit)
