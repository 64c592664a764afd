"""A training corpus as word ids, and its vocabulary."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.errors import InputError
from _ngram_core.base.words import MARKERS
from _ngram_core.table.counting import renumber, tally
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.encoder import Encoder
from ngram_fast.job import Job
from ngram_fast.text.sources import Block

# Positions in the corpus are 32-bit.
MAX_TOKENS = 4_000_000_000
UNITS = ("word", "char")


@dataclass(frozen=True)
class Spellings:
    """The words' UTF-8 bytes by id: word i is text[offsets[i]:offsets[i + 1]]."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.offsets) - 1


@dataclass
class Corpus:
    spellings: Spellings
    # The sentences end to end, each between its markers.
    ids: NDArray[np.uint32]
    word_counts: NDArray[np.uint32]


def read_corpus(blocks: Iterable[Block], unit: str, job: Job) -> Corpus:
    words = WordCollector()
    encoder = Encoder(words, unit == "char")
    chunks = []
    tokens = 0
    for block in blocks:
        chunks.append(encoder.encode_block(block))
        tokens += len(chunks[-1])
        job.report("reading tokens", tokens, None)
        if tokens > MAX_TOKENS:
            raise InputError(f"the corpus has more than the limit of {MAX_TOKENS:,} tokens")
    if not tokens:
        raise InputError("the corpus is empty: it has no line or sentence with a word in it")

    counts = np.zeros(len(words), np.uint32)
    for chunk in chunks:
        tally(chunk, counts)
    # A space that only set a marker apart is collected but never counted.
    ranked = words.rank(counts)[: len(MARKERS) + np.count_nonzero(counts[len(MARKERS) :])]
    new_ids = np.zeros(len(words), np.uint32)
    new_ids[ranked] = np.arange(len(ranked))
    ids = np.empty(tokens, np.uint32)
    while chunks:
        chunk = chunks.pop()
        renumber(chunk, new_ids, ids[tokens - len(chunk) : tokens])
        tokens -= len(chunk)
    return Corpus(Spellings(*words.spellings(ranked)), ids, counts[ranked])
