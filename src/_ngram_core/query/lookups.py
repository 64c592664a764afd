"""Questions about a few words: how often they occur, and which are likeliest to follow them."""

from collections.abc import Iterator

from _ngram_core.query.id_space import tokens_of
from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime import options
from _ngram_core.runtime.arrays import Sentence
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.words import UNK
from _ngram_core.text.normalization import normalizer


def count_of(model: Queryable, ngram: Sentence) -> int:
    counter = model._parts().counter
    ids = model._word_ids(ngram := list(ngram) if isinstance(ngram, Iterator) else ngram)
    if not 1 <= len(ids) <= counter.order:
        raise OptionError(f"this model counts 1 to {counter.order} tokens, not {len(ids)}")
    # A word that the model lacks must not get the count of `<unk>`.
    unknown = ids.tolist().count(UNK)
    if unknown and unknown != tokens_of(model, ngram, literally=True).count("<unk>"):
        return 0
    return int(counter.stored_value(ids) or 0)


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
