"""Moore and Lewis's difference of cross-entropies, between an in-domain and a general model.

The method assumes that both have one vocabulary. Otherwise `<unk>` stands for other words in each,
and the smaller model, whose `<unk>` is likelier, would claim every rare word and all junk. So a
model's `<unk>` is shared out among the words that it lacks, in the other model's proportions.
With one vocabulary that changes nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

from _ngram_core.query.opening import OpenModel
from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime.arrays import F64, U32, AnyArray
from _ngram_core.runtime.words import BOS, UNK
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import common_tokenizer


@dataclass(frozen=True)
class MooreLewis:
    """Two models, and how each shares out its `<unk>`."""

    in_domain: Queryable
    general: Queryable
    # The log10 of the share of the in-domain `<unk>` that a word gets, by its general id.
    in_domain_shares: F64
    # The same for the general `<unk>`, by the word's in-domain id.
    general_shares: F64

    @classmethod
    def of(cls, in_domain: Queryable, general: Queryable) -> "MooreLewis":
        general._require_probabilities("cross-entropy")
        first, second = in_domain._parts(), general._parts()
        # This refuses models whose tokens differ, as their cross-entropies cannot be compared.
        common_tokenizer([first.tokenizer, second.tokenizer])
        first_ids, second_ids = _common_words(first, second)
        general_shares = _shares(first, first_ids)
        # A word that neither model knows is no sign of the domain, so it counts against that alone.
        general_shares[UNK] = 0
        return cls(in_domain, general, _shares(second, second_ids), general_shares)

    def differences(self, lines: bytes, tokens: AnyArray) -> F64:
        """Return each document's in-domain cross-entropy less its general one, in bits a token.

        `tokens` says how many the in-domain model finds in each, leaving out blank lines.
        """
        if not tokens.any():
            return np.full(len(tokens), math.nan)
        in_domain, general = self.in_domain._parts(), self.general._parts()
        in_domain_ids, general_ids = (
            in_domain.tokenizer.encoder(model.vocabulary).encode_block(lines)
            for model in (in_domain, general)
        )
        documents = np.repeat(np.arange(len(tokens)), tokens)
        in_domain_totals, general_totals = (
            np.bincount(documents, _logprobs(*arguments), len(tokens))
            for arguments in (
                (in_domain, in_domain_ids, self.in_domain_shares, general_ids),
                (general, general_ids, self.general_shares, in_domain_ids),
            )
        )
        # There is no answer without words, or where both models give a probability of 0.
        with np.errstate(invalid="ignore"):
            log10s: F64 = (general_totals - in_domain_totals) / tokens
        return log10s * math.log2(10)


def _logprobs(model: OpenModel, ids: U32, shares: F64, other_ids: U32) -> F64:
    """Return the log10 of each token but `<s>`."""
    logprobs = model.scorer.probabilities(ids, log10=True)
    is_unknown = ids == UNK
    logprobs[is_unknown[ids != BOS]] += shares[other_ids[is_unknown]]
    return logprobs


def _common_words(first: OpenModel, second: OpenModel) -> tuple[AnyArray, AnyArray]:
    """Return the ids, in each model, of the words that both know. `<unk>` is not among them."""
    ids = Spellings.of(second.vocabulary).ids_in(Spellings.of(first.vocabulary).lookup())
    return ids[ids != UNK], np.flatnonzero(ids != UNK)


def _shares(model: OpenModel, common_ids: AnyArray) -> F64:
    """Return the log10 of each word's share among those that the other model lacks."""
    unigrams = model.scorer.unigrams()
    total = np.delete(10**unigrams, common_ids).sum()
    return unigrams - math.log10(total) if total else np.zeros(len(unigrams))
