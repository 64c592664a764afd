"""Counting a source's parts on the workers, and adding up there by ranges of first words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from dask.delayed import delayed
from distributed import Client, Future

from _ngram_core.cluster.file_parts import FilePart, plan_parts
from _ngram_core.cluster.waiting import RETRIES, result_of, thread_total
from _ngram_core.runtime.arrays import U8, U32, U64
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.memory_budget import callers_memory
from _ngram_core.table.columns import taken
from _ngram_core.table.corpus import Corpus, CorpusOptions, choose_vocabulary, collect
from _ngram_core.table.counting import count_segment
from _ngram_core.table.partial_counts import (
    Branch,
    CountRows,
    add_branches,
    cut_branch,
    join_branches,
    narrowed,
    word_ranges,
)
from _ngram_core.table.table import Level, Table, check_size
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.sources import Reader, Source
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordChoice

MOST_RANGE_TOKENS = 1 << 22
RANGES_PER_THREAD = 4
VOCABULARIES_AT_ONCE = 8


class Words(NamedTuple):
    """Spellings and their counts, as a tuple, whose size Dask can tell."""

    text: U8
    offsets: U32
    counts: U64

    @classmethod
    def of(cls, words: WordCollector, counts: U64) -> "Words":
        spellings = Spellings.collected(words)
        return cls(spellings.text, spellings.offsets, counts)


def count_on_cluster(
    client: Client, source: Source, reading: CorpusOptions, order: int, job: Job
) -> Table:
    reader, tokenizer, choice = reading.reader, reading.tokenizer, reading.choice
    # Everything is a task's result, never scattered, so that Dask can redo what a worker lost.
    threads = thread_total(client)
    with callers_memory():
        parts = plan_parts(source, reader, threads)
    read = partial(_read, reader=replace(reader, output=None), tokenizer=tokenizer)
    texts = [client.submit(read, part, pure=False, retries=RETRIES) for part in parts]
    vocabularies = [delayed(_words_of)(text) for text in texts]
    while len(vocabularies) > VOCABULARIES_AT_ONCE:
        starts = range(0, len(vocabularies), VOCABULARIES_AT_ONCE)
        vocabularies = [
            delayed(_united)(vocabularies[at : at + VOCABULARIES_AT_ONCE]) for at in starts
        ]
    job.report("reading on the cluster", 0, 1)
    chosen = client.compute(
        delayed(partial(_final_vocabulary, tokenizer, choice))(vocabularies), retries=RETRIES
    )
    corpus: Corpus = result_of(chosen)
    job.report("reading on the cluster", 1, 1)

    levels = [Level.of_words(len(corpus.spellings), counts=corpus.word_counts)]
    if order > 1:
        tokens = int(corpus.word_counts.sum()) // (RANGES_PER_THREAD * threads) + 1
        counted = [delayed(_count)(texts.pop(), chosen, order) for _ in parts]
        sums = [
            delayed(add_branches)([delayed(_cut)(own, words.start, words.stop) for own in counted])
            for words in word_ranges(corpus.word_counts, min(tokens, MOST_RANGE_TOKENS))
        ]
        totals = client.compute(sums, retries=RETRIES)
        del counted, sums
        levels = join_branches(levels[0], _fetched(totals, job), order, job)
    return Table(corpus.spellings, tokenizer, levels, corpus.incomplete)


def _read(part: FilePart, reader: Reader, tokenizer: Tokenizer) -> tuple[U32, Words]:
    words, ids, counts, _ = collect(part.opened(), reader, tokenizer, Job())
    check_size(len(ids))
    return ids, Words.of(words, counts)


def _words_of(text: tuple[U32, Words]) -> Words:
    return text[1]


def _union(vocabularies: list[Words]) -> tuple[WordCollector, U64]:
    words = WordCollector()
    ids = [words.ids_of(vocabulary.text, vocabulary.offsets) for vocabulary in vocabularies]
    counts = np.zeros(len(words), np.uint64)
    for own, vocabulary in zip(ids, vocabularies, strict=True):
        counts[own] += vocabulary.counts
    return words, counts


def _united(vocabularies: list[Words]) -> Words:
    return Words.of(*_union(vocabularies))


def _final_vocabulary(
    tokenizer: Tokenizer, choice: WordChoice, vocabularies: list[Words]
) -> Corpus:
    return choose_vocabulary(*_union(vocabularies), tokenizer, choice)[0]


def _count(text: tuple[U32, Words], corpus: Corpus, order: int) -> Branch:
    ids, words = text
    new_ids = corpus.spellings.lookup().ids_of(words.text, words.offsets)
    return count_segment(taken(new_ids, ids), len(corpus.spellings), order, Job())


def _cut(branch: Branch, first_word: int, stop_word: int) -> Branch:
    """A copy, so that the whole part need not stay in memory for it."""
    cut = cut_branch(branch, slice(first_word, stop_word))
    return [
        CountRows(starts.copy(), words.copy(), narrowed(counts)) for starts, words, counts in cut
    ]


def _fetched(totals: list["Future[Branch]"], job: Job) -> Iterator[Branch]:
    """Take a few ranges at a time, and let the cluster forget them."""
    count = len(totals)
    job.report("counting on the cluster", 0, count)
    branches = job.stream(result_of, (totals.pop(0) for _ in range(count)))
    for done, branch in enumerate(branches, 1):
        job.report("counting on the cluster", done, count)
        yield branch
