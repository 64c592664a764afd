"""From a binary of any type to a table."""

import numpy as np

from _ngram_core.formats.arpa_settings import import_tokenizer
from _ngram_core.formats.file_words import as_meant
from _ngram_core.formats.imported_levels import ROUNDING_NOISE, ranked_unigrams, set_start_aside
from _ngram_core.formats.kenlm.binary_file import BinaryFile
from _ngram_core.formats.kenlm.header import read_header
from _ngram_core.formats.kenlm.layout import Layout, Unigrams
from _ngram_core.formats.kenlm.probing import ProbingLayout
from _ngram_core.formats.kenlm.trie import TrieLayout
from _ngram_core.formats.kenlm.words import listed_words, stored_words
from _ngram_core.runtime.arrays import F32, U32
from _ngram_core.runtime.errors import ArpaWarning
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.notices import warn
from _ngram_core.runtime.words import MARKERS
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Level, Table
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordList


def read_kenlm(
    file: BinaryFile, encoding: str, tokenizer: Tokenizer, vocabulary: WordList | None, job: Job
) -> Table:
    header = read_header(file)
    layout: Layout = (TrieLayout if header.is_trie else ProbingLayout)(file, header)
    file.require(layout.end)
    job.memory.admit_vocabulary(header.counts[0])
    unigrams = layout.unigrams()
    if header.has_words:
        written = stored_words(file, layout.end, unigrams.hashes, encoding, job)
    else:
        written = listed_words(vocabulary, unigrams.hashes, file.name, encoding, job)
    _check_numbers(file, 1, {"logprobs": unigrams.logprobs, "backoffs": unigrams.backoffs})
    spellings, new_ids, first = _first_level(written, unigrams, file.name)
    tokenizer = import_tokenizer(None, tokenizer, spellings, file.name)
    del written, unigrams

    levels = [first]
    for level in layout.levels(first, new_ids, job):
        levels.append(level)
        _check_numbers(file, len(levels), level.columns)
    return Table(
        spellings,
        tokenizer,
        levels,
        smoothing=Smoothing(name="kenlm"),
        start_logprobs=set_start_aside(levels),
    )


def _first_level(written: Spellings, unigrams: Unigrams, name: str) -> tuple[Spellings, U32, Level]:
    """Return the words in their final order, the final id for each of KenLM's, and their level."""
    words = WordCollector()
    ids = written.ids_in(words)
    if (meant := as_meant(written, ids[ids < len(MARKERS)].tolist())) is not written:
        words = WordCollector()
        ids = meant.ids_in(words)
    by_use = np.argsort(~unigrams.in_use, kind="stable")
    distinct, firsts, times = np.unique(ids[by_use], return_index=True, return_counts=True)
    if times.max() > 1:
        repeated = words[int(distinct[times.argmax()])]
        warn(
            f"{name}: {repeated[:80]} is there twice; the one that KenLM uses is kept", ArpaWarning
        )
    values = np.array([np.full(len(words), np.nan), np.zeros(len(words))], np.float32)
    values[:, distinct] = unigrams.logprobs[by_use[firsts]], unigrams.backoffs[by_use[firsts]]
    spellings, new_ids, level = ranked_unigrams(words, values, name)
    return spellings, new_ids[ids], level


def _check_numbers(file: BinaryFile, n: int, columns: dict[str, F32]) -> None:
    """Refuse what no model holds, and round a log-probability that is just above 0 down to it."""
    logprobs, backoffs = columns["logprobs"], columns.get("backoffs")
    for span in slices(len(logprobs)):
        if not (highest := logprobs[span].max()) <= ROUNDING_NOISE:
            raise file.damaged(f"a {n}-gram has the log-probability {highest:g}")
        if highest > 0:
            np.minimum(logprobs[span], 0, out=logprobs[span])
        if backoffs is not None and not (highest := backoffs[span].max()) < np.inf:
            raise file.damaged(f"a {n}-gram has the back-off {highest:g}")
