from typing import Self, final

from _ngram_core.text.word_lookup import WordLookup

@final
class WordCache(WordLookup):
    def __new__(cls, words: WordLookup, bits: int) -> Self: ...
