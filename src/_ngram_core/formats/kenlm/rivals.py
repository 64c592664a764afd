"""Giving a key to the right one of two n-grams that share it.

Among the billions of n-grams that are tried for a large model, one that the model lacks may have
the key of one that it has, and be tried first. Then two contexts do not sum to 1: one has a
successor too many, and the other lacks one.
"""

import numpy as np

from _ngram_core.formats.kenlm.join import powers_of_10
from _ngram_core.formats.kenlm.key_set import KeySet
from _ngram_core.formats.kenlm.keys import KeyedLevel
from _ngram_core.runtime.arrays import F32, U64, AnyArray
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import MISSING
from _ngram_core.table.columns import gathered, taken
from _ngram_core.table.row_loops import context_rows
from _ngram_core.table.table import Level

# A context is a suspect if its sum is off by more than this. In a model that does not sum to 1
# all of them are, so only the worst are looked at.
LEAST_SUSPECT_MASS = 1e-4
MOST_SUSPECTS = 64


def rightful_owners(below: KeyedLevel, level: Level, job: Job) -> dict[int, tuple[int, int]]:
    """Return the rows whose key another n-gram fits better, with its context and suffix."""
    suspects = _suspects(below.level, level, job)
    if len(suspects) < 2:
        return {}
    rows = np.concatenate([np.arange(*level.starts[context : context + 2]) for context in suspects])
    holders = level.starts.searchsorted(rows.astype(np.uint32), "right") - 1
    held = KeySet(_keys(below, holders, level.suffixes[rows]))

    def misfit_change(context: int, suffix: int, row: int, sign: int) -> float:
        """How much further from 1 a context sums if it gains, or loses, the row's probability."""
        lower = below.level
        mass = _masses(level.logprobs[[row]], lower.backoffs[[context]], lower.logprobs[[suffix]])
        return abs(suspects[context] - sign * float(mass[0])) - abs(suspects[context])

    def claims(context: int) -> dict[int, tuple[int, int]]:
        middle = int(below.level.suffixes[context])
        suffixes = np.arange(*below.level.starts[middle : middle + 2])
        found, won = held.find(_keys(below, np.array([context]), suffixes)), {}
        matches = np.flatnonzero(found != MISSING)
        for i in matches[holders[found[matches]] != context]:
            row, holder, suffix = int(rows[found[i]]), int(holders[found[i]]), int(suffixes[i])
            gaining = misfit_change(context, suffix, row, 1)
            if max(gaining, misfit_change(holder, int(level.suffixes[row]), row, -1)) < 0:
                won[row] = context, suffix
        return won

    return {row: owner for won in job.map(claims, list(suspects)) for row, owner in won.items()}


def _keys(below: KeyedLevel, contexts: AnyArray, suffixes: AnyArray) -> U64:
    first_words = below.word_starts.searchsorted(contexts.astype(np.uint32), "right") - 1
    keys: U64 = below.word_terms[first_words] ^ below.suffix_terms[suffixes]
    return keys


def _masses(logprobs: F32, backoffs: F32, lower_logprobs: F32) -> F32:
    """What listing an n-gram adds to its context's sum. A log-probability's sign is a flag."""
    with np.errstate(all="ignore"):
        return powers_of_10(-abs(logprobs)) - powers_of_10(backoffs - abs(lower_logprobs))


def _suspects(below: Level, level: Level, job: Job) -> dict[int, float]:
    """Return the contexts whose sums are furthest from 1, and the mass that each lacks."""
    lower = gathered(below.logprobs, level.suffixes, job)

    def worst_in(span: slice) -> list[tuple[int, float]]:
        rows = slice(int(level.starts[span.start]), int(level.starts[span.stop]))
        contexts = context_rows(level.starts, rows.start, rows.stop) - np.uint32(span.start)
        backoffs = below.backoffs[span]
        masses = _masses(level.logprobs[rows], taken(backoffs, contexts), lower[rows])
        with np.errstate(all="ignore"):
            lacking = 1 - powers_of_10(backoffs) - np.bincount(contexts, masses, len(backoffs))
        off = np.flatnonzero(abs(lacking) > LEAST_SUSPECT_MASS)
        worst = off[np.argsort(-abs(lacking[off]))[:MOST_SUSPECTS]]
        return list(zip((worst + span.start).tolist(), lacking[worst].tolist(), strict=True))

    found = [pair for pairs in job.map(worst_in, level.context_spans()) for pair in pairs]
    return dict(sorted(found, key=lambda pair: -abs(pair[1]))[:MOST_SUSPECTS])
