"""Adding tables of counts together."""

from collections.abc import Sequence

import numpy as np

from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.job import Job
from _ngram_core.table.assembly import Arrangement, arrange, spelled
from _ngram_core.table.table import Level, Table
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import common_tokenizer
from _ngram_core.text.word_choice import WordChoice


def merge_counts(tables: Sequence[Table], job: Job, choice: WordChoice | None = None) -> Table:
    """The tables have one order. A word may stand twice in a table's spellings."""
    tokenizer = common_tokenizer([table.tokenizer for table in tables])
    words = WordCollector()
    ids = [table.spellings.ids_in(words) for table in tables]
    counts = np.zeros(len(words), np.uint64)
    for table, own_ids in zip(tables, ids, strict=True):
        np.add.at(counts, own_ids, table.levels[0].counts)
    chosen = (choice or WordChoice(Spellings.collected(words))).choose(words, counts)
    unigram_counts = np.zeros(len(chosen.spellings), np.uint64)
    np.add.at(unigram_counts, chosen.new_ids[: len(counts)], counts)

    levels = [Level.of_words(len(unigram_counts), counts=unigram_counts)]
    new_ids = [chosen.new_ids[own_ids] for own_ids in ids]
    for n in range(1, tables[0].order):
        job.report("merging", n - 1, tables[0].order - 1)
        union = next_union(levels, tables, new_ids, job)
        counts = np.concatenate([table.levels[n].counts for table in tables], dtype=np.uint64)
        levels.append(union.level.with_columns(counts=union.combined(counts, np.add)))
    reasons = [table.incomplete for table in tables] + [chosen.incomplete]
    return Table(chosen.spellings, tokenizer, levels, next(filter(None, reasons), None))


def next_union(
    levels: list[Level], tables: Sequence[Table], new_ids: Sequence[U32], job: Job
) -> Arrangement:
    """Arrange every table's n-grams of the order above `levels`, under new word ids."""
    n = len(levels) + 1
    chunks = [
        chunk
        for table, ids in zip(tables, new_ids, strict=True)
        if table.order >= n
        for chunk in spelled(table.levels[:n], ids, job)
    ]
    return arrange(levels, chunks, job)
