"""Finding, through fsspec, the files that paths, patterns and URLs name."""

import io
import os
import time
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from _ngram_core.cluster.waiting import RETRIES
from _ngram_core.runtime.errors import InputError, MissingFileError
from _ngram_core.text.frame_rows import column_names
from _ngram_core.text.sources import Reader, Source, refuse_same

Result = TypeVar("Result")
FIRST_PAUSE_SECONDS = 0.2


class ListedFile(NamedTuple):
    """A file that a worker can open, with its size in bytes."""

    fs: fsspec.AbstractFileSystem
    path: str
    size: int


def list_files(source: Source, reader: Reader) -> Iterator[ListedFile]:
    is_one = isinstance(source, str | io.IOBase | dict) or column_names(source) is not None
    paths: Iterable[Any] = source if isinstance(source, Iterable) and not is_one else [source]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise InputError("a cluster's workers read the text themselves, so give paths or URLs")
        name = os.fspath(path)
        for file in retried(partial(_matches, name, reader), name):
            info = retried(partial(file.fs.info, file.path), file.path, file.fs)
            if info["type"] != "file" and not file.fs.isfile(file.path):
                raise InputError(
                    f"{file.path} is no regular file; name the files, as in texts/*.gz"
                )
            if isinstance(file.fs, LocalFileSystem):
                refuse_same(reader.output, file.path)
            # A web server need not tell a file's size.
            yield ListedFile(file.fs, file.path, info["size"] or 0)


def _matches(pattern: str, reader: Reader) -> list[fsspec.core.OpenFile]:
    if os.path.exists(pattern):
        return [fsspec.core.OpenFile(LocalFileSystem(), os.path.abspath(pattern))]
    found = fsspec.open_files(pattern, **(reader.storage_options or {}))
    # A chain such as zip://*.txt::texts.zip has its pattern first.
    wanted = found.fs._strip_protocol(pattern.partition("::")[0])
    if visible := [file for file in found if not _is_hidden(file.path, wanted)]:
        return visible
    raise FileNotFoundError(pattern)


def _is_hidden(path: str, pattern: str) -> bool:
    """As in a shell, a name that starts with a dot is matched only by a pattern that does."""
    dotted = [name for name in pattern.split("/") if name.startswith(".")]
    return any(
        name.startswith(".")
        and name not in dotted
        and not any(map(partial(fnmatchcase, name), dotted))
        for name in path.split("/")
    )


def retried(request: Callable[[], Result], path: str, fs: object = None) -> Result:
    """Dask retries the workers' requests to a store; this does the same for the client's."""
    is_local = isinstance(fs, LocalFileSystem) if fs else "://" not in path
    for attempt in range(0 if is_local else RETRIES):
        try:
            return request()
        except Exception:
            # Each file system has error classes of its own, and some call any failure "not found".
            time.sleep(FIRST_PAUSE_SECONDS * 2**attempt)
    try:
        return request()
    except FileNotFoundError as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise MissingFileError(f"there is no file {path[:200]!r}{cause}") from None
    except Exception as error:
        raise InputError(f"fsspec cannot open {path}: {error}") from None
