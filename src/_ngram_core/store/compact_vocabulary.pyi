from collections.abc import Callable
from typing import final

from _ngram_core.runtime.arrays import U8, U32
from _ngram_core.store.model_bytes import ModelBytes
from _ngram_core.store.vocabulary import Vocabulary

def pack_vocabulary(text: U8, offsets: U32) -> tuple[U8, int, int]: ...

@final
class CompactVocabulary(Vocabulary):
    def __new__(
        cls,
        size: int,
        packed: tuple[memoryview, int, int] | Callable[[], tuple[U8, int, int]],
        file: ModelBytes,
    ) -> CompactVocabulary: ...
