"""From a corpus to a table of counts.

A corpus that is too large to count at once is cut into segments of whole sentences. Each is counted
alone, and their counts are added up.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import EOS
from _ngram_core.table import partial_counts
from _ngram_core.table.columns import accumulate, tallied
from _ngram_core.table.corpus import Corpus
from _ngram_core.table.counting_loops import Occurrences, group_by_word
from _ngram_core.table.partial_counts import Branch, CountRows
from _ngram_core.table.table import MAX_NGRAMS_PER_ORDER, Level, Table

# Counting reads and writes an array of so many bytes a token at random.
OCCURRENCE_BYTES = 8
MOST_SEGMENT_TOKENS = 1 << 27
BRANCHES_PER_SEGMENT = 32


def count_ngrams(corpus: Corpus, order: int, job: Job) -> Table:
    """Count every order up to `order`. The corpus's ids serve as scratch space."""
    segment_tokens = min(job.memory.window // OCCURRENCE_BYTES, MOST_SEGMENT_TOKENS)
    levels = [Level.of_words(len(corpus.spellings), counts=corpus.word_counts)]
    if order > 1 and len(corpus.ids) <= segment_tokens:
        levels += _higher_orders(corpus.ids, levels[0], order, job)
    elif order > 1:
        levels = partial_counts.join_branches(
            levels[0], _by_segments(corpus, order, segment_tokens, job), order, job
        )
    return Table(corpus.spellings, corpus.tokenizer, levels, corpus.incomplete)


def count_segment(ids: U32, vocabulary_size: int, order: int, job: Job) -> Branch:
    """Count whole sentences, whose ids serve as scratch space."""
    unigrams = Level.of_words(vocabulary_size, counts=tallied(ids, vocabulary_size, job))
    levels = _higher_orders(ids, unigrams, order, job)
    return [CountRows(level.starts, level.words, level.counts) for level in levels]


def _by_segments(corpus: Corpus, order: int, segment_tokens: int, job: Job) -> Iterator[Branch]:
    def counted() -> Iterator[Branch]:
        for span in _sentence_spans(corpus.ids, segment_tokens):
            job.report("counting", span.start, len(corpus.ids))
            yield count_segment(
                corpus.ids[span].copy(), len(corpus.spellings), order, job.quietly()
            )
        job.report("counting", len(corpus.ids), len(corpus.ids))

    segments = partial_counts.keep_branches(counted(), order, job)
    ranges = partial_counts.word_ranges(corpus.word_counts, segment_tokens // BRANCHES_PER_SEGMENT)

    def added(words: slice) -> Branch:
        return partial_counts.add_branches([partial_counts.cut_branch(s, words) for s in segments])

    for done, branch in enumerate(job.stream(added, ranges), 1):
        job.report("adding up", done, len(ranges))
        yield branch


def _sentence_spans(ids: U32, tokens: int) -> Iterator[slice]:
    start = 0
    while start < len(ids):
        stop = min(start + tokens, len(ids)) - 1
        while not (is_end := ids[stop : stop + (1 << 16)] == EOS).any():
            stop += len(is_end)
        stop += int(is_end.argmax()) + 1
        if stop - start > MAX_NGRAMS_PER_ORDER:
            raise InputError(f"a sentence has more than {MAX_NGRAMS_PER_ORDER:,} tokens; split it")
        yield slice(start, stop)
        start = stop


def _higher_orders(ids: U32, level: Level, order: int, job: Job) -> Iterator[Level]:
    groups = _split_by_first_word(ids, level.counts)
    for n in range(2, order + 1):
        job.report("counting", n - 2, order - 1)
        yield (level := _extend(level, groups, ids, n == order, job))
    job.report("counting", order - 1, order - 1)


def _split_by_first_word(ids: U32, word_counts: U32) -> list[Occurrences]:
    starts = np.zeros(len(word_counts) + 1, np.uint32)
    starts[1:] = word_counts
    starts[EOS + 1] = 0
    np.cumsum(starts, out=starts)
    occurrences = np.empty(starts[-1], np.uint64)
    cursors = starts.copy()
    for span in slices(len(ids)):
        group_by_word(ids, span.start, span.stop, cursors, occurrences)
    cuts = np.searchsorted(starts, [span.start for span in slices(len(occurrences))]).tolist()
    bounds = sorted({*cuts, len(starts) - 1})
    return [
        Occurrences(occurrences[starts[first] : starts[stop]], first, stop)
        for first, stop in pairwise(bounds)
    ]


def _extend(
    contexts: Level,
    groups: list[Occurrences],
    row_at: NDArray[np.uint32],
    last_order: bool,
    job: Job,
) -> Level:
    known = row_at, contexts.words, contexts.counts
    starts = np.zeros(len(contexts) + 1, np.uint32)
    job.map(lambda group: group.sort(*known, starts[1:]), groups)
    accumulate(starts)
    words, suffixes, counts = (np.zeros(starts[-1], np.uint32) for _ in range(3))
    job.map(lambda group: group.emit(*known, starts, words, suffixes, counts, last_order), groups)
    return Level(starts, words, suffixes, {"counts": counts})
