from typing import Self, final

from _ngram_core.runtime.arrays import U8, U32
from _ngram_core.store.lines import LineSection
from _ngram_core.store.vocabulary import Vocabulary

WORDS_PER_LINE: int

def place_words(
    text: U8, offsets: U32, pending: U32, spilled: U8, rows: U8, tier_number: int
) -> None: ...

@final
class HashedVocabulary(Vocabulary):
    def __new__(cls, size: int, table: LineSection, spellings: LineSection) -> Self: ...
