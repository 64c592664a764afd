"""From a corpus to a table of counts."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from _ngram_core.base.words import EOS
from _ngram_core.table.counting import Part, group_by_word
from ngram_fast.job import ROWS_PER_TASK, Job, slices
from ngram_fast.table.table import Level, Table
from ngram_fast.text.corpus import Corpus


def count_ngrams(corpus: Corpus, order: int, job: Job) -> Table:
    """Count every order up to `order`. The corpus's ids serve as scratch space."""
    levels = [Level.of_words(len(corpus.spellings), counts=corpus.word_counts)]
    parts = _split_by_first_word(corpus) if order > 1 else []
    for n in range(2, order + 1):
        job.report("counting", n - 2, order - 1)
        levels.append(_extend(levels[-1], parts, corpus.ids, n == order, job))
    job.report("counting", order - 1, order - 1)
    return Table(corpus.spellings, corpus.tokenizer, levels, corpus.incomplete)


def _split_by_first_word(corpus: Corpus) -> list[Part]:
    starts = np.zeros(len(corpus.word_counts) + 1, np.uint32)
    starts[1:] = corpus.word_counts
    starts[EOS + 1] = 0
    np.cumsum(starts, out=starts)
    occurrences = np.empty(starts[-1], np.uint64)
    cursors = starts.copy()
    for span in slices(len(corpus.ids), 16 * ROWS_PER_TASK):
        group_by_word(corpus.ids, span.start, span.stop, cursors, occurrences)
    cuts = np.searchsorted(starts, range(0, len(occurrences), ROWS_PER_TASK)).tolist()
    bounds = sorted({*cuts, len(starts) - 1})
    return [
        Part(occurrences[starts[first] : starts[stop]], first, stop)
        for first, stop in pairwise(bounds)
    ]


def _extend(
    contexts: Level, parts: list[Part], row_at: NDArray[np.uint32], last_order: bool, job: Job
) -> Level:
    known = row_at, contexts.words, contexts.counts
    starts = np.zeros(len(contexts) + 1, np.uint32)
    job.run(lambda part: part.sort(*known, starts[1:]), parts)
    np.cumsum(starts, out=starts)
    words, suffixes, counts = (np.zeros(starts[-1], np.uint32) for _ in range(3))
    job.run(lambda part: part.emit(*known, starts, words, suffixes, counts, last_order), parts)
    return Level(starts, words, suffixes, {"counts": counts})
