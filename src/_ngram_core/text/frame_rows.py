"""The rows of data frames, Arrow tables and Parquet files."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from _ngram_core.runtime.errors import InputError, UnsupportedError, no_room
from _ngram_core.text.rows import Row, Rows, TextColumn, in_blocks

# Few enough that a batch of whole books fits in memory.
CELLS_AT_ONCE = 256
PARQUET_BUFFER_BYTES = 1 << 20


def column_names(source: Any) -> list[Any] | None:
    """Return None unless this is a table, such as those of pandas, Polars, Arrow and numpy."""
    if isinstance(source, np.ndarray):
        return list(source.dtype.names) if source.dtype.names else None
    # Pandas makes attributes of an object's labels, so its class is asked.
    for attribute in "column_names", "columns":
        if hasattr(type(source), attribute) and hasattr(type(source), "__getitem__"):
            return list(getattr(source, attribute))
    return None


def is_column(source: object) -> bool:
    """Whether this is one column of pandas, Polars or Arrow, in which cells may be null."""
    is_like_one = hasattr(type(source), "isna") or hasattr(type(source), "null_count")
    return is_like_one and column_names(source) is None


def cells_of(column: Any) -> Iterator[Any]:
    """Yield a column's cells as Python's own values, with None for null."""
    if hasattr(type(column), "to_pylist"):
        for start in range(0, len(column), CELLS_AT_ONCE):
            yield from column.slice(start, CELLS_AT_ONCE).to_pylist()
    elif hasattr(type(column), "isna"):
        yield from (
            None if null else cell for cell, null in zip(column, column.isna(), strict=True)
        )
    else:
        yield from column


def frame_rows(frame: Any, field: str) -> Iterator[Rows]:
    name = f"the {type(frame).__name__}"
    column = TextColumn(field, name, "row").among(column_names(frame) or [])
    cells = enumerate(cells_of(frame[column.field]), 1)
    return in_blocks(column.row({column.field: cell}, number) for number, cell in cells)


def parquet_rows(file: IO[bytes], name: str, field: str, whole: bool) -> Iterator[Rows]:
    """The file must be seekable. Only for `whole` rows are the other columns read."""
    return in_blocks(_parquet_rows(file, TextColumn(field, name, "row"), whole))


def _parquet_rows(file: IO[bytes], column: TextColumn, whole: bool) -> Iterator[Row]:
    name = column.table_name
    try:
        import pyarrow
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise UnsupportedError(
            f"{name} is a Parquet table, which needs pyarrow: install ngram-fast[parquet] ({error})"
        ) from None
    number = 0
    try:
        # Without a buffer, a row group is read whole, and it may be the whole file.
        table = ParquetFile(
            file,
            buffer_size=PARQUET_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        column = column.among(table.schema_arrow.names)
        wanted = None if whole else [column.field]
        for batch in table.iter_batches(CELLS_AT_ONCE, columns=wanted, use_threads=False):
            for cells in batch.to_pylist():
                # Some writers do not mark their strings as text.
                if isinstance(cells[column.field], bytes):
                    cells[column.field] = cells[column.field].decode()
                yield column.row(cells, number := number + 1)
    except (InputError, MemoryError):
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{name} cannot be read as Parquet past row {number}: {error}") from None


def spooled_parquet_rows(
    chunks: Iterable[bytes], name: str, field: str, whole: bool
) -> Iterator[Rows]:
    """Parquet is read from its end, so what is piped or compressed goes through a scratch file."""
    with tempfile.TemporaryFile() as copy:
        with no_room(f"a copy of {name} in {tempfile.gettempdir()}"):
            copy.writelines(chunks)
            copy.flush()
        yield from parquet_rows(copy, name, field, whole)
