"""Files, through fsspec, as shards that a worker can read by itself."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import fsspec
from distributed import Client
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import read_block

from _ngram_core.base.errors import InputError
from ngram_fast.text.files import Continuation
from ngram_fast.text.sources import COMPRESSIONS, MissingFileError, Reader, Source, refuse_same

LEAST_SHARD_BYTES, MOST_SHARD_BYTES = 1 << 16, 1 << 26
# With fewer, Dask takes the tasks that cut them for cheap to move, and moves whole shards.
LEAST_SHARDS = 6
# How gzip, bzip2, xz and zstd begin. Such a file can be read only from its start.
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
WITH_SHIFT_STATES = ("iso2022", "hz", "utf-7")
# About how much text a byte of a compressed file holds.
INFLATION = 5


@dataclass(frozen=True)
class Shard:
    """Some files, or if it has a `span`, the lines of one that start within so many bytes."""

    files: list[fsspec.core.OpenFile]
    span: slice | None = None

    def opened(self) -> Iterator[IO[bytes]]:
        for file in self.files:
            with file.fs.open(file.path, "rb") as opened:
                if self.span is None:
                    yield opened
                    continue
                start, length = self.span.start, self.span.stop - self.span.start
                data = read_block(opened, start, length, b"\n")
            part = Continuation(data) if start else io.BytesIO(data)
            part.name = f"{file.path} past byte {start:,}" if start else file.path
            yield part


def thread_total(client: Client) -> int:
    if not isinstance(client, Client):
        raise TypeError(f"client must be a distributed.Client, not {type(client).__name__}")
    # A cluster that scales on demand may have no worker yet.
    return max(sum(client.nthreads().values()), 1)


def plan_shards(source: Source, reader: Reader, threads: int) -> list[Shard]:
    """Return the shards in the text's order."""
    files = [(file, file.fs.size(file.path)) for file in _files(source, reader)]
    wanted = sum(size for _, size in files) // max(2 * threads, LEAST_SHARDS) + 1
    wanted = min(max(wanted, LEAST_SHARD_BYTES), MOST_SHARD_BYTES)
    shards: list[Shard] = []
    room = 0
    for file, size in files:
        weight = size * (INFLATION if file.path.endswith(COMPRESSIONS) else 1)
        if size > wanted and _can_split(file, reader.encoding):
            shards += (Shard([file], slice(at, at + wanted)) for at in range(0, size, wanted))
            room = -1
        elif shards and weight <= room:
            shards[-1].files.append(file)
            room -= weight
        else:
            shards.append(Shard([file]))
            room = wanted - weight
    return shards


def _files(source: Source, reader: Reader) -> Iterator[fsspec.core.OpenFile]:
    many = isinstance(source, Iterable) and not isinstance(source, str | io.IOBase)
    paths: Iterable[Any] = source if many else [source]  # type: ignore[assignment]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError("a cluster's workers read the text themselves, so give paths or URLs")
        if os.path.exists(path):
            found = [fsspec.core.OpenFile(LocalFileSystem(), os.path.abspath(path))]
        else:
            try:
                found = fsspec.open_files(os.fspath(path))
            except Exception as error:
                # Each file system has error classes of its own.
                raise InputError(f"fsspec cannot open {path}: {error}") from None
        if not found or not found[0].fs.exists(found[0].path):
            raise MissingFileError(f"there is no file {os.fspath(path)[:200]!r}")
        for file in found:
            if not file.fs.isfile(file.path):
                raise InputError(
                    f"{file.path} is no regular file; name the files, as in texts/*.gz"
                )
            if isinstance(file.fs, LocalFileSystem):
                refuse_same(reader.output, file.path)
            yield file


def _can_split(file: fsspec.core.OpenFile, encoding: str) -> bool:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return False
    has_plain_newlines = name == "utf-8-sig" or "\n".encode(encoding) == b"\n"
    if not has_plain_newlines or name.startswith(WITH_SHIFT_STATES):
        return False
    return not file.fs.cat_file(file.path, 0, 8).startswith(COMPRESSED)
