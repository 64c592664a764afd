from collections.abc import Callable

from _ngram_core.store.vocabulary import Vocabulary

class MarisaVocabulary(Vocabulary):
    def __init__(
        self, size: int, id_width: int, fetch: Callable[[], memoryview], file_name: str
    ) -> None: ...
