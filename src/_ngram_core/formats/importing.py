"""Reading another tool's model, whose format is told by its content."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO, cast

from _ngram_core.formats.arpa_reader import read_arpa
from _ngram_core.formats.kenlm.binary_file import BinaryFile
from _ngram_core.formats.kenlm.reader import read_kenlm
from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.job import Job
from _ngram_core.table.table import Table
from _ngram_core.text.files import content, text_of
from _ngram_core.text.signatures import KENLM_BINARY, START_BYTES
from _ngram_core.text.tokenizer import Tokenizer
from _ngram_core.text.word_choice import WordList


def import_model(
    file: BinaryIO,
    name: str,
    job: Job,
    *,
    encoding: str,
    tokenizer: Tokenizer,
    unknown_logprob: float,
    vocabulary: WordList | None,
) -> Table:
    """Read an ARPA file or a KenLM binary, which may be compressed or come through a pipe."""
    chunks, start = cast(Iterator[bytes], content(file, name)), b""
    while len(start) < START_BYTES and (more := next(chunks, b"")):
        start += more
    chunks = chain([start] if start else [], chunks)
    if not re.match(KENLM_BINARY, start):
        if vocabulary is not None:
            raise OptionError(f"vocabulary is for KenLM binaries, and {name} is not one")
        text = text_of(chunks, name, encoding, strict=False)
        return read_arpa(text, name, encoding, tokenizer, unknown_logprob, job)
    if _lies_open(file, start):
        return read_kenlm(BinaryFile(file, name), encoding, tokenizer, vocabulary, job)
    # The words are needed first and come last, so a stream must be kept.
    with job.memory.spooled_file(job.memory.window) as copy:
        for chunk in chunks:
            copy.write(chunk)
            job.report("copying the binary", copy.tell(), None)
        return read_kenlm(BinaryFile(copy, name), encoding, tokenizer, vocabulary, job)


def _lies_open(file: BinaryIO, start: bytes) -> bool:
    """Whether the content can be read in any order: the file is no pipe and is not compressed."""
    if not file.seekable():
        return False
    position = file.tell()
    file.seek(0)
    is_plain = file.read(len(start)) == start
    file.seek(position)
    return is_plain
