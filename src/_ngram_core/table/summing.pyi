from _ngram_core.runtime.arrays import U32, U64, Counts

def sum_order(
    segments: list[tuple[U32, U32, Counts]], contexts: U32, context_count: int
) -> tuple[U32, U32, U64, U32]: ...
