from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime.arrays import Sentence

def count_of(model: Queryable, ngram: Sentence) -> int: ...
