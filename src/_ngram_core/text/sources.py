"""Whatever a caller passes as a source, as a stream of blocks for the encoder."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import length_hint
from typing import IO, Any, TypeAlias

import numpy as np

from _ngram_core.runtime.arrays import Sentence
from _ngram_core.runtime.errors import InputError, MissingFileError, OptionError
from _ngram_core.text import frame_rows as frames
from _ngram_core.text import mistakes, signatures, tables
from _ngram_core.text.files import (
    checked_start,
    content,
    decode,
    read_text,
    short_lines,
    whole_lines,
)
from _ngram_core.text.newlines import count_lines
from _ngram_core.text.rows import AS_PLAIN_TEXT, CHARACTERS_PER_BLOCK, Rows, TextColumn, in_blocks

FilePath: TypeAlias = str | os.PathLike[str]
# The iterable is a table, or holds sentences, paths, open files, tables or a table's rows as dicts.
Source: TypeAlias = FilePath | IO[Any] | Iterable[Any]
Block: TypeAlias = bytes | list[Sentence]

SENTENCES_PER_BLOCK = 4096
# More than any list has columns. Splitting all of a huge line would take gigabytes.
MAX_FIELDS = 100
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
UNNAMED = "the input"


@dataclass(frozen=True)
class OpenedFile:
    """A file that is being read, or a run of its lines."""

    file: IO[Any]
    name: str
    # One of those in `tables`, where the name and the first line are not to decide.
    format: str | None = None
    # Lines from within a file may begin like any other kind of file.
    is_start: bool = True


@dataclass(frozen=True)
class Reader:
    """How a source is read. Training, tuning and scoring all read through this."""

    encoding: str = "utf-8"
    # Cuts a file's blocks where the caller can take a break; it is also given the file's name.
    regroup: Callable[[Iterator[bytes], str], Iterator[bytes]] = lambda text, _: whole_lines(text)
    # The file that the job will write, which therefore may not be read.
    output: FilePath | None = None
    # The column that holds a table's text. With None, every file is plain text.
    text_field: str | None = tables.DEFAULT_FIELD
    # The format of every text file, in place of what its name and its first line suggest.
    format: str | None = None
    # Whether a table's other columns are needed too.
    whole_rows: bool = False
    # For fsspec, through which a cluster opens files. They may hold a password.
    storage_options: Mapping[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text_field, str | None):
            raise OptionError(f"text_field must be a column's name; got {self.text_field!r}")
        if not isinstance(self.storage_options, Mapping | None):
            raise OptionError("storage_options must be a dict of fsspec's options")

    def is_on_cluster(self, client: object) -> bool:
        if client is None and self.storage_options is not None:
            raise OptionError("storage_options are for a cluster; give client= (--scheduler) too")
        return client is not None

    def blocks(self, source: Source) -> Iterator[Block]:
        """Yield the source's text, in which a table's rows are lines like any others."""
        blocks = self.blocks_and_rows(source)
        return (block.lines() if isinstance(block, Rows) else block for block in blocks)

    def blocks_and_rows(self, source: Source) -> Iterator[Block | Rows]:
        if isinstance(source, str) or _is_file(source):
            return self._read_file(source)
        if frames.column_names(source) is not None:
            return frames.frame_rows(source, self._column())
        if isinstance(source, bytes | bytearray) or not isinstance(source, Iterable):
            raise TypeError(
                "a source is a path, an open file, a table or an iterable of sentences, "
                f"not {type(source).__name__}"
            )
        if isinstance(source, list | tuple) and source and _is_file(source[0]):
            self._check_early(filter(_is_file, source))
        return self._read_items(sentences_of(source))

    def _check_early(self, files: Iterable[Any]) -> None:
        """A fault in the last file's name must not wait for hours of reading."""
        for file in files:
            refuse_same(self.output, file)
            if isinstance(file, str | os.PathLike) and not os.path.exists(file):
                open_file(file)

    def files(self, source: Source) -> Iterator[tuple[Iterator[bytes], str]]:
        """Yield the blocks and the name of each file. Here strings in a list are paths too."""
        many = isinstance(source, Iterable) and not isinstance(source, str) and not _is_file(source)
        if frames.column_names(source) is not None or isinstance(source, Mapping):
            raise InputError(f"expected files, not a {type(source).__name__}; write it to one")
        if isinstance(source, list | tuple):
            self._check_early(file for file in source if isinstance(file, str) or _is_file(file))
        for file in source if many else [source]:  # type: ignore[union-attr]
            if not isinstance(file, str) and not _is_file(file):
                raise TypeError(f"expected a path or an open file, not {type(file).__name__}")
            yield self._entries(file), name_of(file)  # type: ignore[arg-type]

    def fields(self, file: FilePath | IO[Any]) -> Iterator[tuple[int, list[str]]]:
        """Yield the number and the words of each line that is not blank."""
        first = 1
        for block in self._entries(file):
            for number, line in enumerate([] if block.isspace() else block.split(b"\n"), first):
                if words := line.split(maxsplit=MAX_FIELDS):
                    yield number, [word.decode() for word in words]
            first += count_lines(block)

    def _entries(self, file: FilePath | IO[Any]) -> Iterator[bytes]:
        """Yield the text of a file that has one short entry a line."""
        with self._opened(file) as opened:
            name = opened.name
            text = signatures.refusing_arpa(read_text(opened.file, name, self.encoding), name)
            yield from self.regroup(short_lines(text, name), name)

    def _read_items(self, items: Iterator[Any]) -> Iterator[Block | Rows]:
        # A generator may close a file as it moves on, so only sentences and rows are read ahead.
        for kind, run in groupby(items, _kind_of):
            if kind == "source":
                for source in run:
                    yield from self.blocks_and_rows(source)
            elif kind == "row":
                column = TextColumn(self._column(), "the source", "row")
                yield from in_blocks(column.row(cells, at) for at, cells in enumerate(run, 1))
            else:
                yield from _sentence_blocks(run)

    def _column(self) -> str:
        if self.text_field is None:
            raise OptionError("a table in memory is not plain text; name its column in text_field")
        return self.text_field

    def _read_file(self, file: Any) -> Iterator[bytes | Rows]:
        with self._opened(file) as opened:
            name, text_field = opened.name, self.text_field
            if not opened.is_start:
                chunks: Iterator[Any] = iter([opened.file.read()])
            else:
                chunks = content(opened.file, name)
                first = next(chunks, b"")
                chunks = chain([first] if first else [], chunks)
                if text_field is not None and is_parquet(first):
                    yield from self._read_parquet(opened, chunks, text_field)
                    return
                chunks = checked_start(chunks, name, self.encoding)
            head, text = tables.with_head(decode(chunks, name, self.encoding))
            format = opened.format or self.format_of(name, head)
            if format == tables.PLAIN or text_field is None:
                yield from self.regroup(signatures.refusing_arpa(text, name, opened.is_start), name)
            else:
                yield from tables.ROW_READERS[format](text, TextColumn(text_field, name))

    def format_of(self, name: str, head: bytes) -> str:
        """Return the format of the file that has this name and whose text starts so."""
        if self.text_field is None:
            return tables.PLAIN
        if re.match(signatures.WEB_PAGE, head[: signatures.START_BYTES]):
            raise signatures.not_a_corpus(name, f"a web page; extract its text, or {AS_PLAIN_TEXT}")
        path = None if name in (UNNAMED, "<stdin>") else name
        return self.format or tables.format_of(path, head, self.text_field)

    def _read_parquet(
        self, opened: OpenedFile, chunks: Iterator[bytes], text_field: str
    ) -> Iterator[Rows]:
        file, reading = opened.file, (opened.name, text_field, self.whole_rows)
        if _starts_as_parquet(file):
            return frames.parquet_rows(file, *reading)
        return frames.spooled_parquet_rows(chunks, *reading)

    @contextmanager
    def _opened(self, file: FilePath | IO[Any] | OpenedFile) -> Iterator[OpenedFile]:
        if isinstance(file, OpenedFile):
            yield file
            return
        refuse_same(self.output, file)
        if isinstance(file, str | os.PathLike):
            with open_file(file) as opened:
                yield OpenedFile(opened, name_of(file))
        else:
            yield OpenedFile(file, name_of(file))


def is_parquet(start: bytes | str) -> bool:
    return isinstance(start, bytes) and bool(re.match(signatures.PARQUET, start))


def _starts_as_parquet(file: IO[bytes]) -> bool:
    """Whether the file can be read in place. Its position stays as it is."""
    if not (hasattr(file, "seekable") and file.seekable()):
        return False
    position = file.tell()
    file.seek(0)
    start = file.read(signatures.START_BYTES)
    file.seek(position)
    return is_parquet(start)


def sentences_of(items: Iterable[Any]) -> Iterator[Any]:
    """Yield a collection's items as they are at the time. A column's nulls are blank."""
    mistakes.refuse_other_collections(items)
    if frames.is_column(items):
        return ("" if cell is None else cell for cell in frames.cells_of(items))
    # A generator may yield one list or array again and again, changing it in between.
    return (item.copy() if isinstance(item, list | np.ndarray) else item for item in items)


def _sentence_blocks(sentences: Iterator[Sentence]) -> Iterator[list[Sentence]]:
    block = _next_block(sentences)
    mistakes.refuse_file_names(block)
    while block:
        yield block
        block = _next_block(sentences)


def _next_block(sentences: Iterator[Sentence]) -> list[Sentence]:
    """Each item may be a whole book, so their size bounds a block as well as their number."""
    block, size = [], 0
    for sentence in sentences:
        block.append(sentence)
        # An item without a length is refused later, with an error that says why.
        size += length_hint(sentence)
        if size >= CHARACTERS_PER_BLOCK or len(block) >= SENTENCES_PER_BLOCK:
            break
    return block


def _kind_of(item: object) -> str:
    if isinstance(item, str | list | tuple):
        return "sentence"
    if isinstance(item, Mapping):
        return "row"
    return "source" if _is_file(item) or frames.column_names(item) is not None else "sentence"


def whole_text(file: FilePath | IO[Any], encoding: str = "utf-8") -> str:
    """Return all of a small file, compressed or not, with plain newlines and no byte order mark."""
    with Reader()._opened(file) as opened:
        return b"".join(read_text(opened.file, opened.name, encoding)).decode()


def name_of(file: FilePath | IO[Any]) -> str:
    name = os.fspath(file) if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    return name if isinstance(name, str) and name else UNNAMED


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
    if isinstance(item, OpenedFile | os.PathLike):
        return True
    # Pandas makes attributes of labels, and its reader of a CSV file in chunks yields tables.
    is_pandas = hasattr(type(item), "isna") or hasattr(type(item), "get_chunk")
    return not is_pandas and hasattr(item, "read")


def open_file(path: FilePath, hints: bool = True) -> io.BufferedReader:
    name = os.fsdecode(path)
    if os.path.isdir(name):
        raise InputError(f"{name} is a folder; pass the files in it")
    if not os.path.exists(name):
        hint = _what_was_meant(path) if hints and isinstance(path, str) else ""
        raise MissingFileError(f"there is no file {name[:200]!r}{hint}")
    return open(name, "rb")


def _what_was_meant(path: str) -> str:
    if len(path.split()) > 1:
        return "; a string is a path, so put sentences in a list"
    return "; for a pattern, pass sorted(pathlib.Path().glob(pattern))" if "*" in path else ""
