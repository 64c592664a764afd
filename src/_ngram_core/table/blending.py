"""Several back-off models as one: exact for every listed n-gram, backing off for the rest."""

from collections.abc import Sequence

import numpy as np

from _ngram_core.runtime.arrays import F32, F64, U32, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import MISSING
from _ngram_core.table.backoff import normalised, without_placeholders
from _ngram_core.table.columns import computed, gathered
from _ngram_core.table.merging import next_union
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Level, Table
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import common_tokenizer


class ComponentScores:
    """One model's rows and log-probabilities for the n-grams of the blend's latest order."""

    def __init__(self, table: Table, links: AnyArray) -> None:
        self.table, self.links = table, links
        self.rows: U32 = links["word"]
        self.logprobs: F64 = table.levels[0].logprobs[self.rows].astype(np.float64)

    def advance(self, n: int, level: Level, job: Job) -> None:
        self.logprobs = gathered(self.logprobs, level.suffixes, job)
        if n >= self.table.order:
            return
        (below, own), context_rows = self.table.levels[n - 1 : n + 1], self.rows
        contexts = computed(len(level), np.uint32, lambda s: context_rows[level.contexts(s)], job)
        self.rows = own.find_all(
            lambda span: [contexts[span], self.links["word"][level.words[span]]],
            np.empty_like(contexts),
            job,
        )
        backoffs = gathered(below.backoffs, contexts, job)
        listed = gathered(own.logprobs, self.rows, job)
        for span in slices(len(level)):
            logprobs = self.logprobs[span]
            np.add(logprobs, backoffs[span], out=logprobs, where=contexts[span] != MISSING)
            np.copyto(logprobs, listed[span], where=self.rows[span] != MISSING)


def blend(
    tables: Sequence[Table],
    weights: Sequence[float],
    spellings: Spellings,
    links: Sequence[AnyArray],
    job: Job,
) -> Table:
    """`links` gives each word of `spellings` its id and its share in each table."""
    tables = [without_placeholders(table, job) for table in tables]
    lookup = spellings.lookup()
    new_ids = [table.spellings.ids_in(lookup) for table in tables]
    del lookup
    components = list(map(ComponentScores, tables, links))

    def mixed(words: U32) -> F32:
        def logprobs(span: slice) -> F64:
            total = np.zeros(span.stop - span.start)
            for weight, component in zip(weights, components, strict=True):
                total += (
                    weight * component.links["share"][words[span]] * 10 ** component.logprobs[span]
                )
            with np.errstate(divide="ignore"):
                return np.log10(total)

        return computed(len(words), np.float32, logprobs, job)

    unigrams = Level.of_words(len(spellings))
    levels = [unigrams.with_columns(logprobs=mixed(unigrams.words))]
    for n in range(1, max(table.order for table in tables)):
        level = next_union(levels, tables, new_ids, job).level
        for component in components:
            component.advance(n, level, job)
        levels.append(level.with_columns(logprobs=mixed(level.words)))
    smoothing = Smoothing(name="static-mixture", weights=list(weights))
    tokenizer = common_tokenizer([table.tokenizer for table in tables])
    return Table(spellings, tokenizer, normalised(levels, job), smoothing=smoothing)
