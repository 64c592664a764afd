from collections.abc import Callable
from re import Match
from typing import Self, final

from _ngram_core.runtime.arrays import U32, Sentence
from _ngram_core.text.word_lookup import WordLookup

HAS_SPACE: Callable[[str], Match[str] | None]

@final
class Encoder:
    saw_integers: bool
    def __new__(
        cls,
        lookup: WordLookup,
        characters: bool,
        unicode_spaces: bool,
        normalize: Callable[[str], str] | None,
        id_limit: int,
    ) -> Self: ...
    def encode_block(self, block: bytes | list[Sentence]) -> U32: ...
    def encode_prompt(self, prompt: Sentence) -> U32: ...
    def encode_literally(self, tokens: Sentence) -> U32: ...
