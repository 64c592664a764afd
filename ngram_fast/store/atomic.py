"""Replacing a file all at once."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from _ngram_core.base.errors import OptionError
from ngram_fast.text.sources import FilePath


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` if the block ends without an error.

    The old file is unlinked, never rewritten, so processes that have mapped it are undisturbed.
    """
    target = os.path.realpath(path)
    if not os.path.basename(path) or any(
        os.path.exists(name) and not os.path.isfile(name) for name in (path, target)
    ):
        raise OptionError(f"cannot write to {os.fspath(path)!r}: it is not a regular file")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise OptionError(f"cannot write to {os.fspath(path)}: it is read-only")
    temporary = os.path.join(os.path.dirname(target), f".ngram-fast-{secrets.token_hex(8)}.tmp")
    try:
        file = open(temporary, "x+b")  # noqa: SIM115
    except OSError as error:
        raise OptionError(f"cannot write to {os.fspath(path)}: {error.strerror}") from None
    try:
        with file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
