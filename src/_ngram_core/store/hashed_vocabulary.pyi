from typing import Self, final

from _ngram_core.runtime.arrays import U8, U32
from _ngram_core.store.buckets import BucketSection
from _ngram_core.store.vocabulary import Vocabulary

WORDS_PER_BUCKET: int

def place_words(
    text: U8, offsets: U32, pending: U32, overflowed: U8, rows: U8, table_number: int
) -> None: ...

@final
class HashedVocabulary(Vocabulary):
    def __new__(cls, size: int, table: BucketSection, spellings: BucketSection) -> Self: ...
