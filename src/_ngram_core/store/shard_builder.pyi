from collections.abc import Sequence
from typing import final

from _ngram_core.runtime.arrays import AnyArray

@final
class BuiltShard:
    def stored_with(self, marisa: bytes) -> tuple[bytes, int]: ...

@final
class ShardBuilder:
    def first_key(self) -> bytes: ...
    def depths_and_labels(self) -> tuple[bytes, bytes]: ...
    def build(self, columns: list[tuple[Sequence[AnyArray | None], bool]]) -> BuiltShard: ...
