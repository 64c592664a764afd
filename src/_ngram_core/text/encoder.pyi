from collections.abc import Callable

from _ngram_core.base.arrays import U32, Sentence
from _ngram_core.text.lexicon import Lexicon

class Encoder:
    saw_integers: bool
    def __init__(
        self,
        lexicon: Lexicon,
        characters: bool,
        normalize: Callable[[str], str] | None,
        id_limit: int,
    ) -> None: ...
    def encode_block(self, block: bytes | list[Sentence]) -> U32: ...
    def encode_prompt(self, prompt: Sentence) -> U32: ...
    def encode_literally(self, tokens: Sentence) -> U32: ...
