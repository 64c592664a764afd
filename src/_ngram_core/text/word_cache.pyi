from typing import Self, final

from _ngram_core.text.lexicon import Lexicon

@final
class WordCache(Lexicon):
    def __new__(cls, words: Lexicon, bits: int) -> Self: ...
