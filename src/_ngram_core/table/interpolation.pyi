from _ngram_core.base.arrays import F32, F64, U32, Counts

def counts_of_counts(counts: Counts, largest: int) -> list[int]: ...
def interpolate(
    starts: U32,
    suffixes: U32,
    counts: Counts,
    discounts: F64,
    lower: F32,
    probabilities: F32,
    backoffs: F32,
    first_context: int,
    stop_context: int,
) -> None: ...
def to_log10(values: F32) -> None: ...
def mark_contexts(starts: U32, backoffs: F32) -> None: ...
