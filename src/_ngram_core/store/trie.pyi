from collections.abc import Callable

class Trie:
    def __init__(
        self,
        first_keys: list[bytes],
        fetch_shard: Callable[[int], list[memoryview]],
        value: tuple[int, str],
        weight: tuple[int, str],
        vocabulary_size: int,
        file_name: str,
    ) -> None: ...
