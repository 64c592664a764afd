"""Writing ARPA files and count files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from _ngram_core.formats.arpa_settings import settings_comment
from _ngram_core.formats.file_words import as_written
from _ngram_core.formats.printer import print_lines
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import BOS
from _ngram_core.table.backoff import counting_as_backoff, require_backoff, without_placeholders
from _ngram_core.table.table import Level, Table, ngram_ids
from _ngram_core.text.sources import COMPRESSIONS, FilePath
from _ngram_core.text.spellings import Spellings

WORDS_PER_WRITE = 1 << 18


@contextmanager
def compressing(file: BinaryIO, path: FilePath) -> Iterator[BinaryIO]:
    """Compress as the path's suffix says, leaving `file` open."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in COMPRESSIONS:
        yield file
        return
    from xopen import xopen  # Slow to import.

    with xopen(file, "wb", threads=0, format=suffix[1:]) as compressed:
        yield compressed


def write_arpa(file: BinaryIO, table: Table, job: Job) -> None:
    if not table.is_backoff:
        table = counting_as_backoff(table, job)
    require_backoff(table, "write ARPA for")
    levels = without_placeholders(table, job).levels
    if len(levels) == 1:
        # KenLM reads no unigram model, but it does read an empty section of bigrams.
        zeros = np.zeros(len(levels[0]) + 1, np.uint32)
        levels = [
            levels[0].with_columns(backoffs=np.zeros(len(levels[0]), np.float32)),
            Level(zeros, zeros[:0], zeros[:0]),
        ]
    sizes = "".join(f"ngram {n}={len(level)}\n" for n, level in enumerate(levels, 1))
    file.write(f"{settings_comment(table.tokenizer)}\\data\\\n{sizes}".encode())
    table, spellings = replace(table, levels=levels), as_written(table.spellings)
    for n in range(1, len(levels) + 1):
        file.write(f"\n\\{n}-grams:\n".encode())
        _write_lines(file, spellings, table, n, ("logprobs", "backoffs"), job)
    file.write(b"\n\\end\\\n")


def write_counts(file: BinaryIO, table: Table, job: Job) -> None:
    spellings = as_written(table.spellings)
    for n in range(1, table.order + 1):
        _write_lines(file, spellings, table, n, ("counts",), job)


def _write_lines(
    file: BinaryIO, words: Spellings, table: Table, n: int, names: tuple[str, ...], job: Job
) -> None:
    levels = table.levels
    columns = {name: values for name, values in levels[n - 1].columns.items() if name in names}

    def lines(span: slice) -> memoryview:
        values = {name: column[span] for name, column in columns.items()}
        ids = ngram_ids(levels[:n], span)
        if table.start_logprobs is not None:
            logprobs = values["logprobs"] = values["logprobs"].copy()
            ends_in_start = ids[:, -1] == BOS
            logprobs[ends_in_start] = table.start_logprobs.find(ids[ends_in_start])
        return print_lines(ids, words.text, words.offsets, **values)

    spans = slices(len(levels[n - 1]), WORDS_PER_WRITE // n)
    before, total = sum(map(len, levels[: n - 1])), sum(map(len, levels))
    for span, text in zip(spans, job.stream(lines, spans), strict=True):
        file.write(text)
        job.report("writing n-grams", before + span.stop, total)
