"""Whatever a caller passes as a source, as a stream of blocks for the encoder."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import IO, Any, TypeAlias

from _ngram_core.base.errors import InputError
from ngram_fast.text.files import read_text, whole_lines

Sentence: TypeAlias = str | Sequence[str]
FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = FilePath | IO[Any] | Iterable[Sentence | os.PathLike[str] | IO[Any]]
Block: TypeAlias = bytes | list[Sentence]

SENTENCES_PER_BLOCK = 4096
FILE_SUFFIXES = (".txt", ".gz", ".bz2", ".xz", ".zst")


class MissingFileError(InputError, FileNotFoundError):
    """A corpus file does not exist."""


@dataclass(frozen=True)
class Reader:
    encoding: str = "utf-8"
    # Cuts a file's blocks where the caller can take a break; it is also given the file's name.
    regroup: Callable[[Iterator[bytes], str], Iterator[bytes]] = lambda text, _: whole_lines(text)
    # Sees each path or open file before it is read.
    on_file: Callable[[FilePath | IO[Any]], None] = lambda _: None

    def blocks(self, source: Source) -> Iterator[Block]:
        if isinstance(source, str) or _is_file(source):
            return self._file_blocks(source)  # type: ignore[arg-type]
        if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
            raise TypeError(
                "a source is a path, an open file or an iterable of sentences, "
                f"not {type(source).__name__}"
            )
        return self._item_blocks(iter(source))

    def _item_blocks(self, items: Iterator[Any]) -> Iterator[Block]:
        # A generator may yield one list again and again, changing it in between.
        items = (item[:] if type(item) is list else item for item in items)
        first = list(islice(items, 100))
        if first and all(map(_names_a_file, first)):
            raise InputError(
                f"{first[0]!r} looks like a file's name, but strings in a list are sentences; "
                "pass pathlib.Path objects to read files"
            )
        for are_files, run in groupby(chain(first, items), _is_file):
            if are_files:
                for file in run:
                    yield from self._file_blocks(file)
                continue
            while block := list(islice(run, SENTENCES_PER_BLOCK)):
                yield block

    def _file_blocks(self, file: FilePath | IO[Any]) -> Iterator[bytes]:
        self.on_file(file)
        if isinstance(file, str | os.PathLike):
            with _open(file) as opened:
                yield from self._stream_blocks(opened, os.fspath(file))
        else:
            name = getattr(file, "name", None)
            yield from self._stream_blocks(file, name if isinstance(name, str) else "the input")

    def _stream_blocks(self, file: IO[Any], name: str) -> Iterator[bytes]:
        return self.regroup(read_text(file, name, self.encoding), name)


def _is_file(item: object) -> bool:
    return type(item) is not str and (hasattr(item, "__fspath__") or hasattr(item, "read"))


def _names_a_file(item: object) -> bool:
    if not isinstance(item, str) or "\0" in item:
        return False
    looks_like_one = item.endswith(FILE_SUFFIXES) and " " not in item
    return looks_like_one or (any(mark in item for mark in "./\\") and os.path.isfile(item))


def _open(path: FilePath) -> IO[bytes]:
    name = os.fspath(path)
    if os.path.isdir(name):
        raise InputError(f"{name} is a folder; pass the files in it")
    if not os.path.exists(name):
        is_text = isinstance(path, str) and len(name.split()) > 1
        hint = "; a string is a path, so put sentences in a list" if is_text else ""
        raise MissingFileError(f"there is no file {name[:200]!r}{hint}")
    return open(name, "rb")
