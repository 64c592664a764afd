from collections.abc import Callable
from typing import Self, final

from _ngram_core.store.model_bytes import ModelBytes
from _ngram_core.store.vocabulary import Vocabulary

@final
class MarisaVocabulary(Vocabulary):
    def __new__(
        cls, size: int, id_width: int, fetch: Callable[[], memoryview], file: ModelBytes
    ) -> Self: ...
