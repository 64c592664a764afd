"""Opening and describing an n-gram model. store/ngram_file.py writes it."""

import math
from functools import cached_property, partial

from _ngram_core.query.ngram.scorer import NgramScorer
from _ngram_core.query.opening import OpenModel
from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.records import Json
from _ngram_core.store.header import RULE_COLUMNS, NgramRecord
from _ngram_core.store.stores import open_index, open_trie


class NgramModel(OpenModel):
    """N-grams in an index, a trie or both, and the rule that scores them."""

    record_type = NgramRecord
    record: NgramRecord

    def open_scorer(self) -> NgramScorer:
        record, sizes, index, trie = self.record, self.record.ngrams, None, None
        if record.index:
            index = open_index(self.container, record.index, sizes)
        if record.trie:
            beside_index = ["counts"] if record.scores_from_counts else []
            columns = beside_index if index else RULE_COLUMNS[record.rule]
            trie = partial(open_trie, self.container, record.trie, sizes, columns)
        if record.scores_from_counts:
            has_totals = record.rule == "counting with totals"
            counting = record.smoothing.k or 0, record.tokens or 0, has_totals
            return NgramScorer(len(sizes), sizes[0], index, trie, counting)
        alpha = record.smoothing.alpha if record.rule == "stupid backoff" else None
        penalty = math.log10(alpha or 1)
        is_imported = record.smoothing.name == "arpa"
        return NgramScorer(
            len(sizes), sizes[0], index, trie, None, penalty, record.sums_to_one, is_imported
        )

    @cached_property
    def counter(self) -> Scorer:
        record, sizes = self.record, self.record.ngrams
        if record.scores_from_counts:
            return self.scorer
        if not (record.trie and record.has_counts):
            return super().counter
        trie = partial(open_trie, self.container, record.trie, sizes, ["counts"])
        return NgramScorer(len(sizes), sizes[0], None, trie, (0, 0, False))

    @property
    def storage(self) -> str:
        if not self.record.index:
            return "trie"
        return "both" if self.record.trie else "index"

    def details(self) -> Json:
        record = self.record
        counts = f"incomplete, from {record.incomplete}" if record.incomplete else "complete"
        return {
            "ngrams": list(record.ngrams),
            "sentences": record.sentences,
            "tokens": record.tokens,
            "counts": counts if record.has_counts else "none",
        }
