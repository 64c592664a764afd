from _ngram_core.runtime.arrays import F32, U8, U32, Counts

def print_lines(
    ids: U32,
    text: U8,
    offsets: U32,
    logprobs: F32 | None = None,
    backoffs: F32 | None = None,
    counts: Counts | None = None,
) -> memoryview: ...
