"""A character model of a vocabulary, by which the search scores the words outside it."""

import numpy as np

from _ngram_core.query.opening import OpenModel
from _ngram_core.query.scorer import Scorer
from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.words import UNK
from _ngram_core.smoothing.estimation import Estimation
from _ngram_core.store.output import Output
from _ngram_core.table.corpus import CorpusOptions, read_corpus
from _ngram_core.table.counting import count_ngrams
from _ngram_core.text.sources import Reader
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordChoice

# The search's recombination key holds the last three symbols of a word, which is this less one.
ORDER = 4


def train_spelling_model(words: list[str], symbols: list[str]) -> tuple[Scorer, U32]:
    """Return the model, and its id for each symbol's number. `symbols` are those from 1 on."""
    job, reader = Job(), Reader()
    reading = CorpusOptions(reader, Tokenizer(), WordChoice())
    estimation = Estimation.of("witten-bell", None, {}, reader)
    with Output(None, job, "index") as out:
        corpus = read_corpus(list(map(list, words)), reading, job)
        out.write(estimation.apply(count_ngrams(corpus, ORDER, job), job))
    model = OpenModel.of(out.open_model().container)
    ids = {symbol: number for number, symbol in enumerate(model.vocabulary)}
    return model.scorer, np.array([UNK, *(ids.get(symbol, UNK) for symbol in symbols)], np.uint32)
