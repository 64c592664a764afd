"""The rule for ranking texts: an unknown word never outscores the model's rarest word.

`<unk>` stands for every word that a model lacks, so it can be far likelier than any one of them.
Random strings would then beat real text.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from _ngram_core.query.opening import OpenModel
from _ngram_core.query.scorer import Scorer
from _ngram_core.query.state import State
from _ngram_core.runtime.arrays import F64, U32, AnyArray
from _ngram_core.runtime.words import BOS, MARKERS, UNK
from _ngram_core.text.sources import Block

# ARPA files write this for the log10 of 0.
IMPOSSIBLE = -99
# In a vocabulary of a few hundred words even the rarest is common, and junk would score like text.
LIKELIEST_STAND_IN = -4.0


@dataclass(frozen=True)
class UnknownWordCap:
    """How one model's unknown words are scored for ranking."""

    # The id that takes their place: `<unk>` or the rarest word, whichever is less likely.
    stand_in: int
    # The most that one may score, in log10. It is no more than the rarest word's unigram.
    limit: float

    @classmethod
    def of(cls, scorer: Scorer) -> "UnknownWordCap":
        unigrams = scorer.unigrams()
        words = unigrams[len(MARKERS) :]
        limit = float(words.min(initial=0, where=words > IMPOSSIBLE))
        if unigrams[UNK] < limit:
            return cls(UNK, limit)
        rarest = int(np.flatnonzero(unigrams == limit)[-1])
        return cls(rarest, min(limit, LIKELIEST_STAND_IN))

    def logprobs(self, scorer: Scorer, ids: U32) -> F64:
        """Return the log10 of each token but `<s>`, in sentences that lie end to end."""
        is_unknown = ids == UNK
        logprobs = scorer.probabilities(
            np.where(is_unknown, np.uint32(self.stand_in), ids), log10=True
        )
        return np.minimum(logprobs, self.limit, out=logprobs, where=is_unknown[ids != BOS])

    def apply(self, model: OpenModel, block: Block, scores: AnyArray) -> None:
        """Correct the scores of those of a block's sentences that have unknown words, in place."""
        has_unknown, tokens = scores["unknown"] > 0, scores["tokens"]
        encoder = model.tokenizer.encoder(model.vocabulary, len(model.vocabulary))
        # The encoder adds `<s>`, and leaves out blank lines, whose only token is `</s>`.
        is_wanted = np.repeat(has_unknown, np.where(tokens > 1, tokens + 1, 0))
        logprobs = self.logprobs(model.scorer, encoder.encode_block(block)[is_wanted])
        starts = np.cumsum(tokens[has_unknown]) - tokens[has_unknown]
        scores["logprob"][has_unknown] = np.add.reduceat(logprobs, starts)

    def step(
        self, step: Callable[[State, int], tuple[float, State]], state: State, word: int
    ) -> tuple[float, State]:
        """Return the capped log10 of one word and the next state, given the model's `step`."""
        if word != UNK:
            return step(state, word)
        logprob, after = step(state, self.stand_in)
        return min(logprob, self.limit), after
