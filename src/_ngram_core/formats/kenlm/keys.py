"""The key by which a probing binary knows an n-gram, given KenLM's ids:

key(w) = w
key(w1 ... wn) = (key(w2 ... wn) * SUFFIX_FACTOR) xor ((w1 + 1) * WORD_FACTOR), modulo 2^64
"""

from dataclasses import dataclass

import numpy as np

from _ngram_core.runtime.arrays import U32, U64
from _ngram_core.runtime.job import Job, slices
from _ngram_core.table.columns import gathered, taken
from _ngram_core.table.row_loops import context_rows
from _ngram_core.table.table import Level

SUFFIX_FACTOR = 8978948897894561157
WORD_FACTOR = 17894857484156487943


@dataclass(frozen=True)
class KeyedLevel:
    """A level, with what its n-grams add to the keys of longer ones."""

    level: Level
    # What each row adds as a suffix: its key times SUFFIX_FACTOR.
    suffix_terms: U64
    # What each of our words adds as the first word, and where the rows that begin with it start.
    word_terms: U64
    word_starts: U32

    @classmethod
    def of_words(cls, unigrams: Level, kenlm_ids: U64) -> "KeyedLevel":
        word_terms = (kenlm_ids + np.uint64(1)) * np.uint64(WORD_FACTOR)
        word_starts = np.arange(len(unigrams) + 1, dtype=np.uint32)
        return cls(unigrams, kenlm_ids * np.uint64(SUFFIX_FACTOR), word_terms, word_starts)

    def first_words(self, span: slice) -> U32:
        return context_rows(self.word_starts, span.start, span.stop)

    def extended(self, level: Level, job: Job) -> "KeyedLevel":
        """Return the same for the next order."""
        terms = gathered(self.suffix_terms, level.suffixes, job)
        keyed = KeyedLevel(level, terms, self.word_terms, level.starts[self.word_starts])

        def finish(span: slice) -> None:
            terms[span] ^= taken(self.word_terms, keyed.first_words(span))
            terms[span] *= np.uint64(SUFFIX_FACTOR)

        job.map(finish, slices(len(level)))
        return keyed
