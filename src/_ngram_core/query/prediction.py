"""The words that are likeliest to follow a context."""

from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import Sentence
from _ngram_core.text.normalization import normalizer


def likeliest_after(
    model: Queryable, context: Sentence, k: int, prefix: str
) -> list[tuple[str, float]]:
    parts = model._parts()
    k = min(options.integer("k", k, 0), len(parts.vocabulary))
    if not isinstance(prefix, str):
        raise TypeError(f"prefix must be a string, not {type(prefix).__name__}")
    # A prefix is part of one token, so it must not be split.
    normalize = normalizer(tuple(s for s in parts.tokenizer.normalize if s != "punctuation"))
    prefix = normalize(prefix) if normalize else str(prefix)
    return parts.scorer.predict(model._word_ids(context), parts.vocabulary, k, prefix)
