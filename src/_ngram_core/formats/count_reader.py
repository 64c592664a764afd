"""From count files to a table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from _ngram_core.formats.count_layout import LayoutCheck
from _ngram_core.formats.file_words import as_meant
from _ngram_core.formats.parser import LineParser
from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.errors import InputError, OptionError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn, in_callers_memory
from _ngram_core.runtime.words import BOS, EOS, MARKERS, MAX_COUNT
from _ngram_core.table.assembly import WORDS_PER_TASK, arrange
from _ngram_core.table.merging import merge_counts
from _ngram_core.table.table import Level, Table, ngram_ids, sentence_starts
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.newlines import count_lines
from _ngram_core.text.normalization import normalizer
from _ngram_core.text.sources import Reader, Source
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordChoice

NON_ASCII_SPACE = re.compile(r"[^\S\0-\x7f]")
# For each order, the n-grams' ids and their counts.
Entries = list[tuple[GrowingColumn, GrowingColumn]]


def read_counts(
    source: Source, reader: Reader, order: int, tokenizer: Tokenizer, choice: WordChoice, job: Job
) -> Table:
    """An n-gram that is listed more than once gets the sum. Orders above `order` are left out."""
    written, words = WordCollector(), WordCollector()
    entries: Entries = [
        (GrowingColumn(np.uint32, job.memory), GrowingColumn(np.uint64, job.memory))
        for _ in range(order)
    ]
    markers: set[int] = set()
    names = []
    for blocks, name in in_callers_memory(reader.files(source)):
        markers |= _parse(in_callers_memory(blocks), name, written, entries, job)
        names.append(name)
    meant = as_meant(Spellings.collected(written), markers)
    tokenizer = _with_splitting_for(meant, tokenizer)
    ids = _normalized(meant, tokenizer).ids_in(words)

    levels = _assemble(len(words), ids, entries, job)
    _count_unlisted(levels, job)
    if not np.delete(levels[0].counts, BOS).any():
        raise InputError(f"the count files are empty: they have no n-gram of up to {order} words")
    if levels[0].counts.sum(dtype=np.float64) >= MAX_COUNT:
        raise InputError("the counts add up to more than the limit of 2^53")
    highest = max(n for n, level in enumerate(levels, 1) if len(level))
    if highest < order and (levels[highest - 1].words != EOS).any():
        raise OptionError(f"the count files go up to order {highest}; ask for no higher order")
    reason = None if _are_complete(levels, job) else "gaps in the count files"
    if reason:
        _refuse_other_scales(levels, words, names, job)
    table = merge_counts(
        [Table(Spellings.collected(words), tokenizer, levels, reason)], job, choice
    )
    return replace(table, tokenizer=tokenizer.fitted_to(table.spellings, "the count file"))


def _parse(
    blocks: Iterator[bytes], name: str, words: WordCollector, entries: Entries, job: Job
) -> set[int]:
    """Add to `entries`, and return the markers that were met."""
    line, markers, layout = 1, set(), LayoutCheck(name)
    for block in blocks:
        parser = LineParser(words, block)
        parser.parse_counts(len(entries))
        line += parser.lines
        if parser.lines < count_lines(block):
            text = block.split(b"\n")[parser.lines][:80].decode(errors="replace")
            raise InputError(
                f"{name}, line {line}: expected an n-gram and then a whole count below 2^53, "
                f"but found {text!r}; write the words, a tab and the count, with no title or quotes"
            )
        ids, numbers = parser.results()
        layout.add(block, line - parser.lines, numbers)
        has_ids = (numbers["order"] <= len(entries)) & (numbers["first"] > 0)
        orders, counts = numbers["order"][has_ids], numbers["first"][has_ids]
        ends = np.cumsum(orders, dtype=np.intp)
        for n in np.unique(orders).tolist():
            rows = orders == n
            ngrams = ids[ends[rows, None] + np.arange(-n, 0)]
            entries[n - 1][0].append(ngrams)
            entries[n - 1][1].append(counts[rows])
        markers.update(ids[ids < len(MARKERS)].tolist())
        job.memory.hold_vocabulary(len(words), words.text_bytes)
        job.report("reading lines", line, None)
    layout.finish()
    return markers


def _with_splitting_for(spellings: Spellings, tokenizer: Tokenizer) -> Tokenizer:
    """Counts of words that hold non-ASCII spaces come from text that was not split at those."""
    if NON_ASCII_SPACE.search(spellings.text.tobytes().decode()) and any(
        len(word) > 1 and NON_ASCII_SPACE.search(word) for word in spellings.words()
    ):
        return replace(tokenizer, splitting="ascii")
    return tokenizer


def _normalized(spellings: Spellings, tokenizer: Tokenizer) -> Spellings:
    if (normalize := normalizer(tokenizer.normalize, tokenizer.splitting)) is None:
        return spellings
    words = []
    for word in spellings.words():
        words.append(normalize(word).strip(" ") or " ")
        if words[-1].count(" ") > word.count(" "):
            raise OptionError(f"normalising would split {word!r}, which counts cannot follow")
    return Spellings.of(words)


def _assemble(size: int, new_ids: U32, entries: Entries, job: Job) -> list[Level]:
    levels = [Level.of_words(size, counts=np.zeros(size, np.uint64))]
    np.add.at(levels[0].counts, new_ids[entries[0][0].whole()], entries[0][1].whole())
    for n, (ids, numbers) in enumerate(entries[1:], 2):
        written, counts = ids.whole().reshape(-1, n), numbers.whole()
        kept_ids = GrowingColumn(np.uint32, job.memory)
        kept_counts = GrowingColumn(np.uint64, job.memory)
        for span in slices(len(counts), WORDS_PER_TASK // n):
            ngrams = new_ids[written[span]]
            # Other tools pad with several markers, or count across sentences.
            within = (ngrams[:, 1:] != BOS).all(1) & (ngrams[:, :-1] != EOS).all(1)
            kept_ids.append(ngrams[within])
            kept_counts.append(counts[span][within])
        arrangement = arrange(levels, [piece.reshape(-1, n) for piece in kept_ids.pieces()], job)
        counts = arrangement.combined(kept_counts.whole(), np.add)
        levels.append(arrangement.level.with_columns(counts=counts))
    return levels


def _count_unlisted(levels: list[Level], job: Job) -> None:
    """An n-gram that only longer ones imply occurs as often as they show."""
    for below, level in reversed(list(pairwise(levels))):
        implied = np.maximum(level.context_totals(job), level.suffix_totals(job))
        np.copyto(below.counts, implied, where=below.counts == 0)


def _refuse_other_scales(
    levels: list[Level], words: WordCollector, names: list[str], job: Job
) -> None:
    """What an n-gram's count leaves over is its chance to back off, and these would leave none."""
    for n, (below, level) in enumerate(pairwise(levels), 1):
        totals = level.context_totals(job)
        # Tools differ in how they count <s>.
        outnumbered = (totals > below.counts) & (below.words != BOS)
        if outnumbered.any():
            row = int(outnumbered.argmax())
            ids = ngram_ids(levels[:n], slice(row, row + 1))[0]
            ngram = " ".join(words[word] for word in ids.tolist())
            raise InputError(
                f"{', '.join(names[:3])}{' and others' * (len(names) > 3)}: {ngram[:80]!r} has a "
                f"count of {below.counts[row]:,}, but the {n + 1}-grams that start with it add up "
                f"to {totals[row]:,}, so the orders are on different scales; take them all from "
                f"one corpus, or scale the {n}-grams up"
            )


def _are_complete(levels: list[Level], job: Job) -> bool:
    """Whether a word follows and precedes every n-gram each time, but at a sentence's ends."""
    for n, (below, level) in enumerate(pairwise(levels), 1):
        preceded = level.suffix_totals(job) == below.counts
        preceded[sentence_starts(levels[:n])] = True
        if not (preceded.all() and below.counts_are_totals(level, job)):
            return False
    return True
