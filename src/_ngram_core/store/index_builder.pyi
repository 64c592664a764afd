from _ngram_core.base.arrays import U8, U32, U64, AnyArray, Counts

def dictionary_encode(values: AnyArray, most_codes: int) -> tuple[AnyArray, AnyArray] | None: ...
def ngram_hashes(context_hashes: U64, contexts: U32, words: U32) -> U64: ...
def frequent_first(counts: Counts | None, rows: int) -> U32: ...

class LevelBuilder:
    def __init__(
        self,
        *,
        contexts: U32,
        words: U32,
        context_hashes: U64,
        context_slots: U32,
        context_slot_count: int,
        lanes: int,
        values: AnyArray | None,
        weights: AnyArray | None,
        slots: U32 | None,
    ) -> None: ...
    def place(
        self,
        pending: U32,
        spilled: U8,
        lines: U8,
        tier_number: int,
        first_line: int,
        low: int,
        high: int,
    ) -> None: ...
