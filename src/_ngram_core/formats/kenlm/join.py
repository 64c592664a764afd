"""Finding the n-grams behind the keys of one order above the second.

An n-gram's context and its suffix are both in the order below, and overlap in all but one word.
So each context is tried with the successors of its own suffix, the likeliest first. That goes in
rounds. After each, the keys that were explained are closed, so the filter of the open ones soon
fits the processor's cache. A context rests once its successors explain its back-off b(h):

    1 - b(h) = the sum over its successors w of p(w | h) - b(h) p(w | suffix of h)

That fails for a model that does not sum to 1, and for n-grams that add no mass. So if keys are left
over, every context is tried with all its candidates.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from _ngram_core.formats.kenlm.join_loops import CONTEXT, ROUND_ENDS, Candidates
from _ngram_core.formats.kenlm.keys import KeyedLevel
from _ngram_core.formats.kenlm.open_keys import OpenKeys
from _ngram_core.runtime.arrays import F32, U32, U64, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.table.columns import computed, taken
from _ngram_core.table.row_loops import context_rows
from _ngram_core.table.sorting import Sorting

TRIES_PER_TASK = 1 << 25
CONTEXTS_PER_TASK = 1 << 16
# The bits of -0.0, the back-off of an n-gram that is no context.
NO_CONTEXT = 1 << 31

# For some n-grams: the rows of their contexts, the rows of their suffixes, and their values.
Found = tuple[U32, U32, U64]


def join(
    below: KeyedLevel, keys: OpenKeys, job: Job, report: Callable[[], None]
) -> Iterator[Found]:
    """Yield n-grams until no key is open or no candidate is left.

    The level below has its log-probabilities as they are stored, with a flag for their sign.
    """
    level = below.level
    by_term = np.argsort(below.word_terms)
    word_terms, word_numbers = below.word_terms[by_term], np.argsort(by_term).astype(np.uint32)
    candidates = Candidates(level.starts, level.logprobs, below.suffix_terms, word_terms)
    job.map(lambda span: candidates.rank(span.start, span.stop), level.context_spans())
    for trust_mass in True, False:
        contexts = _contexts(below, word_numbers, job)
        for first, stop in pairwise([0, *ROUND_ENDS]):
            ranks = slice(first, min(stop, len(below.word_terms)))
            unfinished = GrowingColumn(CONTEXT, job.memory)
            for found, kept in _round(candidates, contexts, ranks, keys, trust_mass, job, report):
                yield from found
                unfinished.append(kept)
            if not len(keys):
                return
            if not len(contexts := unfinished.whole()):
                break


def _contexts(below: KeyedLevel, word_numbers: U32, job: Job) -> AnyArray:
    """Return the order below as contexts, sorted by suffix and then by the first word's number."""
    level = below.level
    first_words = computed(
        len(level), np.uint32, lambda span: taken(word_numbers, below.first_words(span)), job
    )
    sorting = Sorting(level.suffixes, first_words, len(level.starts) - 1, job)
    del first_words
    rows = sorting.sorted(computed(len(level), np.uint32, _numbers, job))
    backoffs = sorting.sorted(level.backoffs)

    def contexts_in(span: slice) -> AnyArray:
        chosen = np.flatnonzero(backoffs[span].view(np.uint32) != NO_CONTEXT)
        contexts = np.zeros(len(chosen), CONTEXT)
        contexts["row"], contexts["first_word"] = rows[span][chosen], sorting.words[span][chosen]
        contexts["suffix"] = context_rows(sorting.starts, span.start, span.stop)[chosen]
        contexts["backoff"] = plain = powers_of_10(backoffs[span][chosen])
        contexts["open_mass"] = 1 - plain
        return contexts

    column = GrowingColumn(CONTEXT, job.memory)
    for contexts in job.stream(contexts_in, slices(len(level), CONTEXTS_PER_TASK)):
        column.append(contexts)
    return column.whole()


def _numbers(span: slice) -> U32:
    return np.arange(span.start, span.stop, dtype=np.uint32)


def powers_of_10(exponents: F32) -> F32:
    with np.errstate(all="ignore"):
        powers: F32 = np.exp(exponents * np.float32(np.log(10)))
    return powers


def _round(
    candidates: Candidates,
    contexts: AnyArray,
    ranks: slice,
    keys: OpenKeys,
    trust_mass: bool,
    job: Job,
    report: Callable[[], None],
) -> Iterator[tuple[list[Found], AnyArray]]:
    """Yield what each task's contexts explain, and those of them that need another round."""
    key_filter = keys.filter()
    step = max(TRIES_PER_TASK // (ranks.stop - ranks.start), 1)
    tasks = slices(len(contexts), min(step, CONTEXTS_PER_TASK))
    growing = [GrowingColumn(dtype, job.memory) for dtype in (np.uint64, np.uint32, np.uint32)]
    ends = [0]

    def screen(task: slice) -> list[list[AnyArray]]:
        return candidates.screen(contexts[task], ranks.start, ranks.stop, key_filter)

    for pieces in job.stream(screen, tasks):
        for piece in pieces:
            for column, values in zip(growing, piece, strict=True):
                column.append(values)
        ends.append(len(growing[0]))
        report()
    claims, numbers, places = job.map(GrowingColumn.whole, growing)
    spans = [slice(*bounds) for bounds in pairwise(ends)]
    values_of = keys.claim(claims, [span for span in spans if span.start < span.stop])
    del claims

    def settle(task: tuple[slice, slice]) -> tuple[list[Found], AnyArray]:
        own, span = contexts[task[0]].copy(), task[1]
        found = []
        if span.start < span.stop:
            found.append(candidates.settle(own, numbers[span], places[span], values_of(span)))
        return found, candidates.unfinished(own, ranks.stop, trust_mass)

    yield from job.stream(settle, zip(tasks, spans, strict=True))
