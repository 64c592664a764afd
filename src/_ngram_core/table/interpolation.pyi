from _ngram_core.runtime.arrays import F32, F64, U32, Counts

def counts_of_counts(counts: Counts, largest: int) -> list[int]: ...
def interpolate(
    starts: U32,
    counts: Counts,
    missing: Counts | None,
    mixes: bool,
    probabilities: F32,
    gammas: F32,
    first_context: int,
    stop_context: int,
    *,
    discounts: F64,
    weight: float,
    per_type: float,
    reserve: float,
) -> None: ...
def normalise(
    starts: U32,
    leftovers: F32 | None,
    logprobs: F32,
    probabilities: F64,
    masses: F64,
    backoffs: F32,
    first_context: int,
    stop_context: int,
) -> None: ...
def to_log10(values: F32) -> None: ...
def mark_contexts(starts: U32, backoffs: F32) -> None: ...
