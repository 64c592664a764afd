"""Cutting a source's files into parts, each of which one worker reads by itself."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from fsspec.utils import read_block

from _ngram_core.cluster.listing import ListedFile, list_files, retried
from _ngram_core.runtime.errors import InputError
from _ngram_core.text import tables
from _ngram_core.text.compression import is_compressed
from _ngram_core.text.files import checked_start, decode
from _ngram_core.text.sources import COMPRESSIONS, OpenedFile, Reader, Source, is_parquet

LEAST_PART_BYTES, MOST_PART_BYTES = 1 << 16, 1 << 26
# With fewer, Dask takes the tasks that cut them for cheap to move, and moves whole parts.
LEAST_PARTS = 6
WITH_SHIFT_STATES = ("iso2022", "hz", "utf-7")
# In other formats, a line cannot be understood without those before it.
LINE_FORMATS = (tables.PLAIN, "jsonl")
# About how much text a byte of a compressed file holds.
INFLATION = 5


@dataclass(frozen=True)
class FilePart:
    """One worker's task: some whole files, or the lines of one that start within a `span`."""

    files: list[ListedFile]
    span: slice | None = None
    # That of the file which a span is cut from.
    format: str | None = None

    def opened(self) -> Iterator[OpenedFile]:
        for file in self.files:
            try:
                with file.fs.open(file.path, "rb") as opened:
                    if self.span is None:
                        yield OpenedFile(opened, file.path)
                        continue
                    start, length = self.span.start, self.span.stop - self.span.start
                    data = read_block(opened, start, length, b"\n")
            except Exception as error:
                # Each file system has error classes of its own.
                raise InputError(f"a worker cannot read {file.path}: {error!r}") from None
            name = f"{file.path} past byte {start:,}" if start else file.path
            yield OpenedFile(io.BytesIO(data), name, self.format, is_start=not start)


def plan_parts(source: Source, reader: Reader, threads: int) -> list[FilePart]:
    """Return the parts in the text's order."""
    files = list(list_files(source, reader))
    wanted = sum(file.size for file in files) // max(2 * threads, LEAST_PARTS) + 1
    wanted = min(max(wanted, LEAST_PART_BYTES), MOST_PART_BYTES)
    parts: list[FilePart] = []
    room = 0
    for file in files:
        is_packed = file.path.endswith((*COMPRESSIONS, ".parquet"))
        text_bytes = file.size * (INFLATION if is_packed else 1)
        if file.size > wanted and (format := _format_to_split(file, reader)):
            starts = range(0, file.size, wanted)
            parts += (FilePart([file], slice(at, at + wanted), format) for at in starts)
            room = -1
        elif parts and text_bytes <= room:
            parts[-1].files.append(file)
            room -= text_bytes
        else:
            parts.append(FilePart([file]))
            room = wanted - text_bytes
    return parts


def _format_to_split(file: ListedFile, reader: Reader) -> str | None:
    """Return the file's format, if it can be cut at any line."""
    if not _has_plain_newlines(reader.encoding):
        return None
    request = partial(file.fs.cat_file, file.path, 0, tables.HEAD_BYTES)
    start = retried(request, file.path, file.fs)
    if is_compressed(start) or is_parquet(start):
        return None
    # The start may end within a character, which matters only if a further block is asked for.
    chunks = checked_start(iter([start]), file.path, reader.encoding)
    format = reader.format_of(file.path, next(decode(chunks, file.path, reader.encoding), b""))
    return format if format in LINE_FORMATS else None


def _has_plain_newlines(encoding: str) -> bool:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return False
    is_plain = name == "utf-8-sig" or "\n".encode(encoding) == b"\n"
    return is_plain and not name.startswith(WITH_SHIFT_STATES)
