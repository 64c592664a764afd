"""Whatever a caller passes as a source, as a stream of blocks for the encoder."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, groupby, islice
from operator import and_, or_
from typing import IO, Any, TypeAlias

import numpy as np

from _ngram_core.base.arrays import Sentence
from _ngram_core.base.errors import InputError, OptionError
from _ngram_core.text.newlines import count_lines
from ngram_fast.text.files import read_text, short_lines, whole_lines

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = FilePath | IO[Any] | Iterable[Sentence | os.PathLike[str] | IO[Any]]
Block: TypeAlias = bytes | list[Sentence]

SENTENCES_PER_BLOCK = 4096
# More than any list has columns. Splitting all of a huge line would take gigabytes.
MAX_FIELDS = 100
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
FILE_SUFFIXES = (".txt", *COMPRESSIONS)


class MissingFileError(InputError, FileNotFoundError):
    """A file does not exist."""


@dataclass(frozen=True)
class Reader:
    encoding: str = "utf-8"
    # Cuts a file's blocks where the caller can take a break; it is also given the file's name.
    regroup: Callable[[Iterator[bytes], str], Iterator[bytes]] = lambda text, _: whole_lines(text)
    # The file that the job will write, which therefore may not be read.
    output: FilePath | None = None

    def blocks(self, source: Source) -> Iterator[Block]:
        if isinstance(source, str) or _is_file(source):
            return self._file_blocks(source)  # type: ignore[arg-type]
        if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
            raise TypeError(
                "a source is a path, an open file or an iterable of sentences, "
                f"not {type(source).__name__}"
            )
        if isinstance(source, list | tuple) and source and _is_file(source[0]):
            self._check_early(filter(_is_file, source))
        return self._item_blocks(iter(source))

    def _check_early(self, files: Iterable[Any]) -> None:
        """A fault in the last file's name must not wait for hours of reading."""
        for file in files:
            refuse_same(self.output, file)
            if isinstance(file, str | os.PathLike) and not os.path.exists(file):
                open_file(file)

    def files(self, source: Source) -> Iterator[tuple[Iterator[bytes], str]]:
        """Yield the blocks and the name of each file. Here strings in a list are paths too."""
        many = isinstance(source, Iterable) and not isinstance(source, str) and not _is_file(source)
        if isinstance(source, list | tuple):
            self._check_early(file for file in source if isinstance(file, str) or _is_file(file))
        for file in source if many else [source]:  # type: ignore[union-attr]
            if not isinstance(file, str) and not _is_file(file):
                raise TypeError(f"expected a path or an open file, not {type(file).__name__}")
            yield self._file_blocks(file, entries=True), name_of(file)  # type: ignore[arg-type]

    def fields(self, file: FilePath | IO[Any]) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the words of each line that is not blank."""
        first = 1
        for block in self._file_blocks(file, entries=True):
            for number, line in enumerate([] if block.isspace() else block.split(b"\n"), first):
                if words := line.removeprefix(codecs.BOM_UTF8).split(maxsplit=MAX_FIELDS):
                    yield number, [word.decode() for word in words]
            first += count_lines(block)

    def _item_blocks(self, items: Iterator[Any]) -> Iterator[Block]:
        items = snapshots(items)
        first = []
        # A generator may close a file as it moves on, so only strings are read ahead.
        for item in islice(items, 100):
            first.append(item)
            if not isinstance(item, str):
                break
        if _name_files(first):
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

    def _file_blocks(self, file: FilePath | IO[Any], entries: bool = False) -> Iterator[bytes]:
        refuse_same(self.output, file)
        name = name_of(file)
        with (
            open_file(file) if isinstance(file, str | os.PathLike) else nullcontext(file) as opened
        ):
            text = read_text(opened, name, self.encoding)
            yield from self.regroup(short_lines(text, name) if entries else text, name)


def snapshots(items: Iterable[Any]) -> Iterator[Any]:
    """A generator may yield one list or array again and again, changing it in between."""
    return (item.copy() if isinstance(item, list | np.ndarray) else item for item in items)


def name_of(file: FilePath | IO[Any]) -> str:
    name = os.fspath(file) if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return name if isinstance(name, str) and name else "the input"


def refuse_same(output: FilePath | None, read: FilePath | IO[Any] | None) -> None:
    if output is None or read is None:
        return
    try:
        found = os.stat(read if isinstance(read, str | os.PathLike) else read.fileno())
        same = os.path.samestat(found, os.stat(os.path.realpath(output)))
    except (OSError, AttributeError, ValueError):
        return
    if same:
        raise OptionError(f"the output, {output}, is also an input; choose another path")


def _is_file(item: object) -> bool:
    return type(item) is not str and (hasattr(item, "__fspath__") or hasattr(item, "read"))


def _name_files(items: list[Any]) -> bool:
    """Whether these strings are more likely paths than sentences."""
    if not items or not all(isinstance(item, str) and "\0" not in item for item in items):
        return False
    exist = [len(item) > 2 and os.path.isfile(item) for item in items]
    look_it = [item.endswith(FILE_SUFFIXES) and " " not in item for item in items]
    return all(map(or_, exist, look_it)) or (len(items) < 10 and any(map(and_, exist, look_it)))


def open_file(path: FilePath, hints: bool = True) -> io.BufferedReader:
    name = os.fsdecode(path)
    if os.path.isdir(name):
        raise InputError(f"{name} is a folder; pass the files in it")
    if not os.path.exists(name):
        is_text = hints and isinstance(path, str) and len(name.split()) > 1
        hint = "; a string is a path, so put sentences in a list" if is_text else ""
        raise MissingFileError(f"there is no file {name[:200]!r}{hint}")
    return open(name, "rb")
