from typing import final

from _ngram_core.runtime.arrays import U8, U32

def list_keys(marisa: bytes | memoryview, longest: int, most_bytes: int) -> tuple[U8, U32, U32]: ...

@final
class LinkedTrie: ...
