"""Files, through fsspec, as shards that a worker can read by itself."""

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
from ngram_fast.text.sources import MissingFileError, Reader, Source, refuse_same

LEAST_SHARD_BYTES, MOST_SHARD_BYTES = 1 << 16, 1 << 26
# With fewer, Dask takes the tasks that cut them for cheap to move, and moves whole shards.
LEAST_SHARDS = 6
# How gzip, bzip2, xz and zstd begin. Such a file can be read only from its start.
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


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
        if size > wanted and _can_split(file, reader.encoding):
            shards += (Shard([file], slice(at, at + wanted)) for at in range(0, size, wanted))
            room = -1
        elif shards and size <= room:
            shards[-1].files.append(file)
            room -= size
        else:
            shards.append(Shard([file]))
            room = wanted - size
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
            except (ValueError, ImportError) as error:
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
        has_plain_newlines = "\n".encode(encoding) == b"\n"
    except LookupError:
        return False
    return has_plain_newlines and not file.fs.cat_file(file.path, 0, 8).startswith(COMPRESSED)
