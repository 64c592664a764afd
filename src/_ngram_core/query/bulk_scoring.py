"""Scoring many sentences on threads: a list, or a source of any size in flat memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from _ngram_core.query.frontend import SENTENCE_SCORE
from _ngram_core.query.queryable import Queryable
from _ngram_core.runtime.arrays import F64, AnyArray, Sentence
from _ngram_core.runtime.job import Job, slices, thread_count
from _ngram_core.runtime.words import BOS, UNK
from _ngram_core.text.files import whole_lines, whole_tokens
from _ngram_core.text.newlines import count_lines
from _ngram_core.text.rows import Rows
from _ngram_core.text.sources import Block, Reader, Source

# Fewer sentences than this are scored sooner than a thread starts.
LEAST_SENTENCES_PER_TASK = 1024
MOST_SENTENCES_PER_TASK = 16384
# A longer line is scored piece by piece, as it is read.
LONG_LINE_BYTES = 1 << 22
TASKS_PER_THREAD = 8


def score_list(
    model: Queryable, sentences: list[Sentence], threads: int | None, bos: bool, eos: bool
) -> F64:
    totals = np.empty(len(sentences))
    job = Job(thread_count(threads))
    share = len(sentences) // (TASKS_PER_THREAD * job.threads)
    step = min(max(share, LEAST_SENTENCES_PER_TASK), MOST_SENTENCES_PER_TASK)
    job.map(
        lambda span: model._score_into(sentences[span], totals[span], bos, eos),
        slices(len(sentences), step),
    )
    return totals


@dataclass(frozen=True)
class LineScoring:
    """Scores each line of a text, or each row of a table."""

    reader: Reader
    bos: bool = True
    eos: bool = True
    # For totals: blank lines get no score, and each line of a table's row gets its own.
    skip_blank: bool = False
    # Gives a table's rows something other than their scores.
    score_rows: Callable[[Rows], Any] | None = None

    def run(self, model: Queryable, source: Source, threads: int | None) -> Iterator[Any]:
        reader = self.reader
        if self.bos and self.eos:
            reader = replace(reader, regroup=partial(self._lines_and_long_ones, model))
        blocks = reader.blocks(source) if self.skip_blank else reader.blocks_and_rows(source)
        return Job(thread_count(threads)).stream(partial(self._score, model), blocks)

    def _score(self, model: Queryable, block: Block | Rows | AnyArray) -> Any:
        if isinstance(block, np.ndarray):
            return block
        if not isinstance(block, Rows):
            return model._score_block(block, self.bos, self.eos, self.skip_blank)
        if self.score_rows:
            return self.score_rows(block)
        return sum_by_row(self._score(model, block.lines()), block, self.eos)

    def _lines_and_long_ones(
        self, model: Queryable, blocks: Iterator[bytes], name: str
    ) -> Iterator[Any]:
        """Yield whole lines; but score a long one as it is read, and yield its score."""
        held, line = b"", 1
        for block in blocks:
            while block:
                lines, newline, rest = block.rpartition(b"\n")
                if newline:
                    yield held + lines + newline
                    line += count_lines(block)
                held, block = rest if newline else held + rest, b""
                if len(held) > LONG_LINE_BYTES:
                    after: list[bytes] = []
                    text = chain([held], _rest_of_line(blocks, after))
                    pieces = whole_tokens(text, name, model._parts().tokenizer.unit == "char", line)
                    score = _score_long_line(model, pieces)
                    yield b"\n" if score is None else score
                    held, block, line = b"", b"".join(after), line + 1
        yield from whole_lines(iter([held]))


def sum_by_row(scores: AnyArray, rows: Rows, eos: bool) -> AnyArray:
    """Add up the scores of each row's lines with words. A row with none scores as a blank line."""
    has_words, firsts = scores["tokens"] > eos, rows.first_lines()
    is_counted = has_words.copy()
    is_counted[firsts] |= ~np.logical_or.reduceat(has_words, firsts)
    totals = np.empty(len(firsts), SENTENCE_SCORE)
    for field in SENTENCE_SCORE.names or ():
        totals[field] = np.add.reduceat(np.where(is_counted, scores[field], 0), firsts)
    return totals


def _rest_of_line(blocks: Iterator[bytes], after: list[bytes]) -> Iterator[bytes]:
    for block in blocks:
        head, newline, rest = block.partition(b"\n")
        yield head
        if newline:
            after.append(rest)
            return


def _score_long_line(model: Queryable, pieces: Iterable[bytes]) -> AnyArray | None:
    """None if it has no words."""
    parts = model._parts()
    encoder = parts.tokenizer.encoder(parts.vocabulary, len(parts.vocabulary))
    total, context = np.zeros(1, SENTENCE_SCORE), np.zeros(0, np.uint32)
    for ids in filter(len, map(encoder.encode_block, pieces)):
        words, context = ids[ids != BOS], np.append(context[-parts.scorer.order :], ids)
        logprobs = parts.scorer.probabilities(context, log10=True)[-len(words) :]
        total["logprob"] += logprobs.sum()
        total["known_logprob"] += logprobs[words != UNK].sum()
        total["tokens"] += len(words)
        total["unknown"] += np.count_nonzero(words == UNK)
    return total if len(context) else None
