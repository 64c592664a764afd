"""Replacing a file all at once."""

import io
import os
import stat
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from _ngram_core.runtime.errors import OptionError, no_room
from _ngram_core.runtime.job import thread_count
from _ngram_core.store.output_kinds import OutputKind, require_replaceable
from _ngram_core.text.sources import FilePath

# Neither a write nor a flush to disk can be interrupted, so each is kept short.
BYTES_PER_WRITE = 1 << 24
LEAST_SYNCED, MOST_UNSYNCED = 1 << 24, 1 << 28
OPEN_FILES = "/proc/self/fd"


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
        require_replaceable(target, kind)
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
            require_replaceable(target, kind)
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
