"""Whole texts as word ids."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from _ngram_core.base.arrays import U32
from _ngram_core.base.errors import InputError
from _ngram_core.base.words import MARKERS
from _ngram_core.table.counting import tally
from _ngram_core.table.rows import gather
from _ngram_core.text.collector import WordCollector
from ngram_fast.job import Job
from ngram_fast.text.files import whole_tokens
from ngram_fast.text.sources import Reader, Source
from ngram_fast.text.spellings import Spellings
from ngram_fast.text.tokenizer import Tokenizer
from ngram_fast.text.word_choice import WordChoice

# Positions in the corpus are 32-bit.
MAX_TOKENS = 4_000_000_000
EMPTY = "is empty: it has no line or sentence with a word in it"


@dataclass(frozen=True)
class Corpus:
    spellings: Spellings
    tokenizer: Tokenizer
    # The sentences end to end, each between its markers.
    ids: U32
    word_counts: U32
    incomplete: str | None = None


def read_corpus(
    source: Source, reader: Reader, tokenizer: Tokenizer, choice: WordChoice, job: Job
) -> Corpus:
    reader = replace(reader, regroup=partial(whole_tokens, characters=tokenizer.unit == "char"))
    words = WordCollector()
    encoder = tokenizer.encoder(words)
    chunks = []
    tokens = 0
    for block in reader.blocks(source):
        chunks.append(encoder.encode_block(block))
        tokens += len(chunks[-1])
        job.report("reading tokens", tokens, None)
        if tokens > MAX_TOKENS:
            raise InputError(f"the corpus has more than the limit of {MAX_TOKENS:,} tokens")
    if not tokens:
        raise InputError(f"the corpus {EMPTY}")

    counts = np.zeros(len(words), np.uint32)
    ids = np.concatenate(chunks)
    chunks.clear()
    tally(ids, counts)
    chosen = choice.choose(words, counts)
    gather(chosen.new_ids, ids, ids)
    word_counts = np.bincount(chosen.new_ids[: len(counts)], counts, len(chosen.spellings))
    if tokenizer.integers or encoder.saw_integers:
        tokenizer = replace(tokenizer, integers=True)
        for word in chosen.spellings.words()[len(MARKERS) :]:
            if not word.isdecimal():
                raise InputError(f"a model of integers cannot also have the word {word!r}")
    return Corpus(
        chosen.spellings, tokenizer, ids, word_counts.astype(np.uint32), chosen.incomplete
    )


@dataclass(frozen=True)
class HeldOut:
    """A text to tune or compare on, once the vocabulary is known."""

    source: Source
    reader: Reader

    def ids(self, spellings: Spellings, tokenizer: Tokenizer) -> U32:
        encoder = tokenizer.encoder(spellings.lexicon(), len(spellings))
        chunks = [encoder.encode_block(block) for block in self.reader.blocks(self.source)]
        if not any(map(len, chunks)):
            raise InputError(f"the held-out text {EMPTY}")
        return np.concatenate(chunks)
