"""Reading a whole text into word ids, which is what counting starts from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from _ngram_core.runtime.arrays import U32, U64, AnyArray, Counts
from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn, in_callers_memory
from _ngram_core.runtime.words import MARKERS
from _ngram_core.table.counting_loops import tally
from _ngram_core.table.row_loops import gather
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.encoder import Encoder
from _ngram_core.text.files import whole_tokens
from _ngram_core.text.sources import FilePath, Reader, Source
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordChoice, WordList

MOST_NARROW_COUNT = 2**32 - 1
EMPTY = "is empty: it has no line or sentence with a word in it"


@dataclass(frozen=True)
class Corpus:
    """A training text as word ids, with its vocabulary."""

    spellings: Spellings
    tokenizer: Tokenizer
    # The sentences end to end, each between its markers.
    ids: U32
    word_counts: Counts
    incomplete: str | None = None


@dataclass(frozen=True)
class CorpusOptions:
    """How training text is read: the options that every way of training shares."""

    reader: Reader
    tokenizer: Tokenizer
    choice: WordChoice

    @classmethod
    def of(
        cls,
        job: Job,
        output: FilePath | None,
        unit: str = "word",
        normalize: str | Iterable[str] | None = None,
        vocabulary: WordList | None = None,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        encoding: str = "utf-8",
        text_field: str | None = "text",
        storage_options: Mapping[str, Any] | None = None,
    ) -> "CorpusOptions":
        reader = Reader(
            encoding, output=output, text_field=text_field, storage_options=storage_options
        )
        tokenizer = Tokenizer.of(unit, normalize)
        choice = WordChoice.of(vocabulary, min_count, max_vocabulary, tokenizer, reader, job.memory)
        return cls(reader, tokenizer, choice)


def read_corpus(source: Source, reading: CorpusOptions, job: Job) -> Corpus:
    words, ids, counts, tokenizer = collect(source, reading.reader, reading.tokenizer, job)
    corpus, new_ids = choose_vocabulary(words, counts, tokenizer, reading.choice)
    job.memory.hold_vocabulary(0, 0)
    job.map(lambda span: gather(new_ids, ids[span], ids[span]), slices(len(ids)))
    return replace(corpus, ids=ids)


def collect(
    source: Source, reader: Reader, tokenizer: Tokenizer, job: Job
) -> tuple[WordCollector, U32, U64, Tokenizer]:
    """Return a text's words in order of appearance, its ids, their counts, and its tokenizer."""
    reader = replace(reader, regroup=partial(whole_tokens, characters=tokenizer.unit == "char"))
    words, column = WordCollector(), GrowingColumn(np.uint32, job.memory)
    encoder = tokenizer.encoder(words)
    for encoded in _encoded_blocks(source, reader, encoder):
        column.append(encoded)
        job.memory.hold_vocabulary(len(words), words.text_bytes)
        job.report("reading tokens", len(column), None)
    ids, counts = column.whole(), np.zeros(len(words), np.uint64)
    for span in slices(len(ids)):
        tally(ids[span], counts)
    tokenizer = replace(tokenizer, integers=tokenizer.integers or encoder.saw_integers)
    return words, ids, counts, tokenizer


def _encoded_blocks(source: Source, reader: Reader, encoder: Encoder) -> Iterator[U32]:
    def encoded() -> Iterator[U32]:
        yield from map(encoder.encode_block, reader.blocks(source))

    # Encoding runs the caller's code too, if a sentence is a generator.
    return in_callers_memory(encoded())


def choose_vocabulary(
    words: WordCollector, counts: U64, tokenizer: Tokenizer, choice: WordChoice
) -> tuple[Corpus, U32]:
    """Return a corpus with its final vocabulary but no ids yet, and each collected word's id."""
    if not (tokens := int(counts.sum())):
        raise InputError(f"the corpus {EMPTY}")
    chosen = choice.choose(words, counts)
    word_counts = np.bincount(chosen.new_ids[: len(counts)], counts, len(chosen.spellings))
    for word in chosen.spellings.words()[len(MARKERS) :] if tokenizer.integers else ():
        if not word.isdecimal():
            raise InputError(f"a model of integers cannot also have the word {word!r}")
    narrowest: AnyArray = word_counts.astype(
        np.uint32 if tokens <= MOST_NARROW_COUNT else np.uint64
    )
    no_ids = np.zeros(0, np.uint32)
    return Corpus(chosen.spellings, tokenizer, no_ids, narrowest, chosen.incomplete), chosen.new_ids


@dataclass(frozen=True)
class HeldOut:
    """A text to tune or compare on, once the vocabulary is known."""

    source: Source
    reader: Reader

    def ids(self, spellings: Spellings, tokenizer: Tokenizer) -> U32:
        encoder = tokenizer.encoder(spellings.lookup(), len(spellings))
        chunks = list(_encoded_blocks(self.source, self.reader, encoder))
        if not any(map(len, chunks)):
            raise InputError(f"the held-out text {EMPTY}")
        return np.concatenate(chunks)
