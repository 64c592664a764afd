"""Scoring a source of any size, here or on a cluster, in flat memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from _ngram_core.base.arrays import AnyArray
from _ngram_core.base.words import BOS, UNK
from _ngram_core.query.frontend import SENTENCE_SCORE
from _ngram_core.text.newlines import count_lines
from ngram_fast.text.files import whole_lines, whole_tokens
from ngram_fast.text.sources import Block, Reader, Source

if TYPE_CHECKING:
    from ngram_fast.queries import Queries

Result = TypeVar("Result")
LONG_LINE_BYTES = 1 << 22


def run_anywhere(
    work: Callable[["Queries", Source, int | None], Iterator[Result]],
    model: "Queries",
    source: Source,
    encoding: str,
    threads: int | None,
    client: Any,
) -> Iterator[Result]:
    if client is None:
        return work(model, source, threads)
    from ngram_fast.cluster.scoring import on_cluster  # It needs the dask extra.

    return on_cluster(client, model, source, encoding, work)


@dataclass(frozen=True)
class LineScoring:
    encoding: str
    bos: bool = True
    eos: bool = True
    skip_blank: bool = False

    def run(self, model: "Queries", source: Source, threads: int | None) -> Iterator[AnyArray]:
        def score(block: Block | AnyArray) -> AnyArray:
            if isinstance(block, np.ndarray):
                return block
            return model._score_block(block, self.bos, self.eos, self.skip_blank)

        reader = Reader(self.encoding)
        if self.bos and self.eos:
            reader = Reader(self.encoding, partial(self._lines_and_long_ones, model))
        return model._job(threads).stream(score, reader.blocks(source))

    def _lines_and_long_ones(
        self, model: "Queries", blocks: Iterator[bytes], name: str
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
                    pieces = whole_tokens(text, name, model.unit == "char", line)
                    score = _score_long_line(model, pieces)
                    yield b"\n" if score is None else score
                    held, block, line = b"", b"".join(after), line + 1
        yield from whole_lines(iter([held]))


def _rest_of_line(blocks: Iterator[bytes], after: list[bytes]) -> Iterator[bytes]:
    for block in blocks:
        head, newline, rest = block.partition(b"\n")
        yield head
        if newline:
            after.append(rest)
            return


def _score_long_line(model: "Queries", pieces: Iterable[bytes]) -> AnyArray | None:
    """None if it has no words."""
    parts = model._parts()
    encoder = parts.tokenizer.encoder(parts.vocabulary, len(parts.vocabulary))
    total, context = np.zeros(1, SENTENCE_SCORE), np.zeros(0, np.uint32)
    for ids in filter(len, map(encoder.encode_block, pieces)):
        words, context = ids[ids != BOS], np.append(context[-model.order :], ids)
        with np.errstate(divide="ignore"):
            logprobs = np.log10(parts.scorer.probabilities(context)[-len(words) :])
        total["logprob"] += logprobs.sum()
        total["known_logprob"] += logprobs[words != UNK].sum()
        total["tokens"] += len(words)
        total["unknown"] += np.count_nonzero(words == UNK)
    return total if len(context) else None
