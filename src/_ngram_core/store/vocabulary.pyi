from collections.abc import Sequence
from typing import overload

from typing_extensions import disjoint_base

from _ngram_core.text.word_lookup import WordLookup

@disjoint_base
class Vocabulary(WordLookup, Sequence[str]):
    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, item: int, /) -> str: ...
    @overload
    def __getitem__(self, item: slice, /) -> list[str]: ...
    def index(self, word: str) -> int: ...  # type: ignore[override]
    def count(self, word: str) -> int: ...
