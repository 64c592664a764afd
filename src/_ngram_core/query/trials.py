"""Trying each smoothing and order on one table of counts, against held-out texts."""

from collections.abc import Iterator
from itertools import product

from _ngram_core.query.opening import OpenModel
from _ngram_core.query.perplexity import perplexity
from _ngram_core.query.ranking import UnknownWordCap
from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import BOS, UNK
from _ngram_core.smoothing.estimation import Estimation, lower_order
from _ngram_core.store.output import Output
from _ngram_core.table.table import Table


def try_each(
    counts: Table,
    estimations: dict[str, Estimation],
    orders: list[int],
    texts: dict[str, U32],
    job: Job,
) -> Iterator[tuple[str, str, int, float, float, float]]:
    """Yield the fields of a `Comparison` for each smoothing, order and text."""
    quiet = job.quietly()
    for done, ((name, estimation), order) in enumerate(product(estimations.items(), orders)):
        job.report("comparing", done, len(estimations) * len(orders))
        with Output(None, quiet, "index") as out:
            out.write(estimation.apply(lower_order(counts, order), quiet))
        scorer = OpenModel.of(out.open_model().container).scorer
        if not scorer.sums_to_one:
            raise OptionError(f"{name} has no perplexity, since its scores do not sum to 1")
        cap = UnknownWordCap.of(scorer)
        for text, ids in texts.items():
            logprobs = scorer.probabilities(ids, log10=True)
            kinds = logprobs, logprobs[ids[ids != BOS] != UNK], cap.logprobs(scorer, ids)
            plain, known, capped = (float(perplexity(own.sum(), len(own))) for own in kinds)
            yield text, name, order, plain, known, capped
