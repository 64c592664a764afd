from collections.abc import Sequence
from typing import overload

from _ngram_core.text.lexicon import Lexicon

class Vocabulary(Lexicon, Sequence[str]):
    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, item: int, /) -> str: ...
    @overload
    def __getitem__(self, item: slice, /) -> list[str]: ...
