"""Replacing a file all at once, and only if it holds the kind of thing that is being written.

The kind is told by content. Names say nothing: a corpus may be called anything.
"""

import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from enum import Enum
from typing import Any, BinaryIO

from _ngram_core.runtime.errors import OptionError, no_room
from _ngram_core.runtime.job import thread_count
from _ngram_core.store.container import MAGIC
from _ngram_core.text.sources import FilePath

# Neither a write nor a flush to disk can be interrupted, so each is kept short.
BYTES_PER_WRITE = 1 << 24
LEAST_SYNCED, MOST_UNSYNCED = 1 << 24, 1 << 28
OPEN_FILES = "/proc/self/fd"

START_BYTES = 1 << 16
# Only comments may come first, since a text about language models may quote a header.
ARPA = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:[ \t\r]*(?:#.*)?\n)*+"
    rb"[ \t]*\\data\\\s+(?:ngram\s+\d+\s*=\s*\d+\s+)+\\1-grams:"
)
# Sentences with a numeric label look like counts too, but do not start with the markers. A
# SentencePiece vocabulary does, but goes on with negative numbers.
COUNTS = re.compile(rb"<unk>\t\d+\n<s>\t\d+\n</s>\t\d+\n(?:[^\t\n]+\t\d+\n)*+[^\n]*\Z")
# What matplotlib writes, as against a photograph or a paper.
CHART = re.compile(
    rb"(?s)\x89PNG\r\n.{,200}tEXtSoftware\0Matplotlib"
    rb"|%PDF-1\.\d\n%\xac\xdc \xab\xba\n"
    rb"|<\?xml .{,1000}<dc:title>Matplotlib v"
)


class OutputKind(Enum):
    """What is being written, which decides what it may replace. The values are for messages."""

    MODEL = "model"
    COUNTS = "counts that ngram-fast wrote"
    ANY = "counts, model or chart that ngram-fast wrote"


def _is_model(start: bytes) -> bool:
    return start.startswith(MAGIC) or bool(ARPA.match(start))


RECOGNISERS: dict[OutputKind, list[Callable[[bytes], object]]] = {
    OutputKind.MODEL: [_is_model],
    OutputKind.COUNTS: [COUNTS.match],
    OutputKind.ANY: [_is_model, COUNTS.match, CHART.match],
}


class _SyncedFile(io.FileIO):
    """A file whose data a thread sends on to the disk, while the job makes more."""

    def __init__(self, descriptor: int, path: FilePath) -> None:
        super().__init__(descriptor, "r+b")
        self._path, self._unsynced = path, 0
        self._thread = ThreadPoolExecutor(1)
        self._syncing: Future[None] | None = None

    def write(self, data: Any, /) -> int:
        is_busy = self._syncing and not self._syncing.done()
        with no_room(self._path):
            if self._unsynced >= (MOST_UNSYNCED if is_busy else LEAST_SYNCED):
                self._await_sync()
                # Under a tight `ulimit -v` there is no room for a second thread.
                if thread_count(2) == 2:
                    self._syncing = self._thread.submit(os.fsync, self.fileno())
                self._unsynced = 0
            written = super().write(memoryview(data)[:BYTES_PER_WRITE])
        self._unsynced += written
        return written

    def sync(self) -> None:
        with no_room(self._path):
            self._await_sync()
            os.fsync(self.fileno())

    def close(self) -> None:
        self._thread.shutdown()
        super().close()

    def _await_sync(self) -> None:
        if self._syncing:
            self._syncing.result()


@contextmanager
def replacing(path: FilePath, kind: OutputKind = OutputKind.ANY) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` if the block ends without an error.

    The old file must be empty or of this `kind`. It is unlinked, never rewritten, so processes
    that have mapped it are undisturbed.
    """
    target = os.path.realpath(path)
    if not os.path.basename(path) or any(
        os.path.exists(name) and not os.path.isfile(name) for name in (path, target)
    ):
        raise OptionError(f"cannot write to {os.fspath(path)!r}: it is not a regular file")
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".ngram-fast-{os.urandom(8).hex()}.tmp")
    try:
        mode = _mode_of(target)
        _require_replaceable(target, kind)
        nameless = _nameless_file(folder)
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        raw = _SyncedFile(os.open(temporary, flags, 0o666) if nameless is None else nameless, path)
    except OSError as error:
        raise OptionError(f"cannot write to {os.fspath(path)}: {error.strerror}") from None
    try:
        with raw:
            if mode is not None:
                os.chmod(temporary if nameless is None else nameless, mode)
            yield (file := io.BufferedRandom(raw))
            file.flush()
            raw.sync()
            if nameless is not None:
                # Only with a folder's descriptor does Python follow the link, and it is not used.
                os.link(f"{OPEN_FILES}/{nameless}", temporary, src_dir_fd=nameless)
        try:
            # A long job gives time for another file to appear there.
            _require_replaceable(target, kind)
            os.replace(temporary, target)
        except PermissionError as error:
            hint = "; Windows cannot replace an open file or a mapped model" * (os.name == "nt")
            raise OptionError(f"cannot write to {path}: {error.strerror}{hint}") from None
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def require_writable(path: FilePath) -> None:
    """Refuse now what `replacing` would refuse later."""
    with suppress(GeneratorExit), replacing(path):
        raise GeneratorExit


def _mode_of(target: str) -> int | None:
    """Return the permissions of the file that will be replaced, if it may be."""
    try:
        mode = stat.S_IMODE(os.stat(target).st_mode)
    except FileNotFoundError:
        return None
    if not os.access(target, os.W_OK):
        raise PermissionError(0, "it is read-only")
    return mode


def _nameless_file(folder: str) -> int | None:
    """Where the system has them, even a kill leaves nothing behind."""
    with suppress(AttributeError, OSError):
        if os.path.isdir(OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


def _require_replaceable(path: str, kind: OutputKind) -> None:
    """`train -o *.en`, with the model's name forgotten, must not cost a corpus."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    for read_start in _plain_start, _decompressed_start:
        start = read_start(path)
        if any(recognises(start) for recognises in RECOGNISERS[kind]):
            return
    raise OptionError(
        f"{path} holds no {kind.value} that ngram-fast could have written, so it is not replaced. "
        "Choose another output path, or remove the file first unless it is also an input"
    )


def _plain_start(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(START_BYTES)


def _decompressed_start(path: str) -> bytes:
    from xopen import xopen  # Slow to import.

    try:
        with xopen(path, "rb", threads=0) as file:
            return file.read(START_BYTES)
    except MemoryError:
        raise
    except Exception:
        # Each decompressor has an error class of its own.
        return b""
