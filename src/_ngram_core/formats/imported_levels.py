"""What the levels of another tool's model need, whether they come from ARPA or from a binary."""

import numpy as np

from _ngram_core.runtime.arrays import F32, U32
from _ngram_core.runtime.errors import ArpaWarning
from _ngram_core.runtime.job import slices
from _ngram_core.runtime.notices import warn
from _ngram_core.runtime.words import BOS, EOS, MARKERS, UNK
from _ngram_core.table.assembly import WORDS_PER_TASK
from _ngram_core.table.start_logprobs import StartLogprobs
from _ngram_core.table.table import Level, ngram_ids
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.spellings import Spellings, rank_words

# A log-probability up to this far above zero is taken for a rounding error.
ROUNDING_NOISE = 1e-3


def ranked_unigrams(words: WordCollector, values: F32, name: str) -> tuple[Spellings, U32, Level]:
    """Return the words in their final order, the final id of each, and their level.

    `values` has a row of log-probabilities, with NaN for a missing `<s>` or `</s>`, and a row of
    back-offs.
    """
    for marker, effect in (BOS, "start with no context"), (EOS, "end as if in an unknown word"):
        if np.isnan(values[0, marker]):
            warn(f"{name}: it has no {MARKERS[marker]}, so sentences {effect}", ArpaWarning)
    values[0, EOS] = values[0, UNK] if np.isnan(values[0, EOS]) else values[0, EOS]
    spellings, new_ids = rank_words(words, values[0])
    values[:, new_ids] = values.copy()
    return spellings, new_ids, Level.of_words(len(words), logprobs=values[0], backoffs=values[1])


def set_start_aside(levels: list[Level]) -> StartLogprobs | None:
    """Give <s> probability 0 in every level, and return the numbers that said otherwise."""
    parts = []
    for n, level in enumerate(levels, 1):
        for span in slices(len(level), WORDS_PER_TASK // n):
            logprobs, ends_in_start = level.logprobs[span], level.words[span] == BOS
            if not ends_in_start.any():
                continue
            listed = ends_in_start & np.isfinite(logprobs) & (logprobs != -99)
            if listed.any():
                parts.append((ngram_ids(levels[:n], span)[listed], logprobs[listed]))
            logprobs[ends_in_start] = -np.inf
    return StartLogprobs.of(parts)
