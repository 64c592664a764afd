"""Reading a file that may be compressed, to the end of its last stream."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any, Protocol

from _ngram_core.runtime.errors import InputError

SIGNATURE_BYTES = 10
# Each stream's end copies the input that is left over, and a file may have millions of streams.
COMPRESSED_BYTES_AT_ONCE = 1 << 16


class Decompressor(Protocol):
    """What the standard library's decompressors of one stream have in common."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


# The libraries are imported when they are needed, since scoring strings never needs them.
def _bzip2() -> Decompressor:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> Decompressor:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ)


def _zstd() -> Decompressor:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # `zstd --long=31` uses a larger window than is accepted by default.
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})


GZIP = rb"\x1f\x8b"
DECOMPRESSORS = {
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": _bzip2,
    rb"\xfd7zXZ\0": _xz,
    # A zstd file may start with a skippable frame, as pzstd's do.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,
}


def is_compressed(start: bytes) -> bool:
    return any(re.match(signature, start) for signature in (GZIP, *DECOMPRESSORS))


def read_chunks(file: IO[Any], name: str, size: int) -> Iterator[bytes | str]:
    """Yield a file's decompressed bytes as they arrive, or its text if it is open as text."""
    read = getattr(file, "read1", file.read)
    try:
        if isinstance(file.read(0), str):
            yield from iter(partial(read, size), "")
        else:
            yield from _decompressed(iter(partial(read, size), b""), size)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not {error.encoding} text; open it with its real encoding="
        ) from None
    except MemoryError:
        raise
    except Exception as error:
        # Each decompressor and each file system has error classes of its own.
        raise InputError(f"{name} cannot be read to its end: {error}") from error


def _decompressed(chunks: Iterator[bytes], size: int) -> Iterator[bytes]:
    start = b""
    # Whoever writes a short line to a pipe may wait for its answer.
    while len(start) < SIGNATURE_BYTES and b"\n" not in start and (more := next(chunks, b"")):
        start += more
    chunks = chain([start] if start else [], chunks)
    if re.match(GZIP, start):
        from xopen import xopen

        gunzipped = xopen(io.BufferedReader(_ChunkFile(chunks)), "rb", threads=0, format="gz")
        return iter(partial(getattr(gunzipped, "read1", gunzipped.read), size), b"")
    for signature, new_decompressor in DECOMPRESSORS.items():
        if re.match(signature, start):
            return _every_stream(io.BufferedReader(_ChunkFile(chunks)), new_decompressor, size)
    return chunks


def _every_stream(
    file: io.BufferedReader, new_decompressor: Callable[[], Decompressor], size: int
) -> Iterator[bytes]:
    """`lzma.open` and its like end silently at padding, or at a later stream that starts badly."""
    read = partial(file.read1, COMPRESSED_BYTES_AT_ONCE)
    data = b""
    while data or (data := read()):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = new_decompressor()
        while not stream.eof:
            if stream.needs_input and not data and not (data := read()):
                raise EOFError("it ends in the middle of a compressed stream")
            if decompressed := stream.decompress(data, size):
                yield decompressed
            data = b""
        data = stream.unused_data


class _ChunkFile(io.RawIOBase):
    """Chunks of bytes, as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        unread = self._unread or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(unread))
        buffer[:count], self._unread = unread[:count], unread[count:]
        return count
