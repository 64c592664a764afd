"""Word classes induced from bigram counts."""

import numpy as np

from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import MARKERS
from _ngram_core.table.exchange import Exchange
from _ngram_core.table.sorting import Sorting
from _ngram_core.table.table import Table

MAX_CLASSES = 8192
MOST_PASSES = 20
# The search ends when a pass moves less than this share of the words.
SETTLED = 0.01


def induce_classes(bigrams: Table, classes: int, seed: int | None, job: Job) -> U32:
    """Return each word's class. The markers keep classes of their own, numbered as they are."""
    words, pairs = bigrams.levels
    first = len(MARKERS)
    assignment = np.arange(len(words), dtype=np.uint32)
    if len(words) - first <= classes:
        return assignment
    # The commonest words start apart. The rest start together, or by chance if there is a seed.
    rest = assignment[first + classes :]
    if seed is None:
        rest[:] = first + classes - 1
    else:
        rest[:] = first + np.random.default_rng(seed).integers(classes, size=len(rest))
    by_second = Sorting(pairs.words, pairs.contexts(), len(words), job)
    left = by_second.starts, by_second.words, by_second.sorted(pairs.counts)
    right = pairs.starts, pairs.words, pairs.counts
    exchange = Exchange(left, right, words.counts, assignment, first + classes)
    for done in range(MOST_PASSES):
        job.report("inducing classes", done, MOST_PASSES)
        moved = sum(exchange.sweep(span.start, span.stop) for span in slices(len(words), 64))
        if moved < SETTLED * len(words):
            break
    job.report("inducing classes", MOST_PASSES, MOST_PASSES)
    return assignment
