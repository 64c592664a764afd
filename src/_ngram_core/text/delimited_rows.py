"""The rows of CSV and TSV files, whose first line names the columns."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain

from _ngram_core.text.files import MAX_ENTRY_BYTES, short_lines, whole_lines
from _ngram_core.text.rows import AS_PLAIN_TEXT, Row, Rows, TextColumn, find_column, in_blocks

DELIMITERS = "\t,;|"
# Excel reads the delimiter from such a first line.
DELIMITER_LINE = re.compile(r"sep=.\n")
# The line that a record starts on, and its cells.
Record = tuple[int, list[str]]


def columns_of(header: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([header], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = header.split(delimiter)
    return [cell.strip() for cell in cells]


def delimited_rows(blocks: Iterator[bytes], column: TextColumn, usual: str) -> Iterator[Rows]:
    """`usual` is the delimiter that the file's name suggests."""
    # The limit is the module's, and by default too low for documents.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ENTRY_BYTES))
    lines = (
        f"{line}\n"
        for block in whole_lines(short_lines(blocks, column.table_name))
        for line in block.decode().split("\n")[:-1]
    )
    for number, header in enumerate(lines, 1):
        if header.strip(f"{DELIMITERS} \n") and not DELIMITER_LINE.fullmatch(header):
            delimiter = _delimiter_of(header, column.field, usual)
            columns = columns_of(header, delimiter)
            column = column.among(columns)
            if delimiter == "\t":
                records = _tsv_records(lines, number + 1, len(columns))
            else:
                records = _csv_records(lines, number + 1, delimiter, column)
            yield from in_blocks(_rows(records, columns, column))


def _delimiter_of(header: str, field: str, usual: str) -> str:
    """Return the one that sets the text's column apart, or else the one that splits most."""

    def fit(delimiter: str) -> tuple[bool, int]:
        columns = columns_of(header, delimiter)
        return find_column(field, columns) is not None, len(columns)

    return max(usual + DELIMITERS, key=fit)


def _rows(records: Iterator[Record], columns: list[str], column: TextColumn) -> Iterator[Row]:
    width = len(columns)
    for number, cells in records:
        # Files that were joined end to end repeat the header.
        if width > 1 and cells == columns:
            continue
        if len(cells) < width or any(cells[width:]):
            if not "".join(cells).strip():
                continue
            raise column.error(
                number,
                f"the header has {width} columns, but this row has {len(cells)}; put text that "
                f"holds the delimiter or a line break in quotes, or {AS_PLAIN_TEXT}",
            )
        yield column.row(dict(zip(columns, cells, strict=False)), number)


def _csv_records(
    lines: Iterator[str], first: int, delimiter: str, column: TextColumn
) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise column.error(
            number,
            f"this row's quotes do not pair up ({error}); write a quote within quoted text as "
            f'"", or {AS_PLAIN_TEXT}',
        ) from None


def _tsv_records(lines: Iterator[str], number: int, width: int) -> Iterator[Record]:
    """Spreadsheets and pandas quote cells as in CSV, but in other TSV files a quote is text."""
    ahead: deque[str] = deque()

    def next_line() -> str:
        return ahead.popleft() if ahead else next(lines, "")

    def noting(taken: list[str]) -> Iterator[str]:
        while line := next_line():
            taken.append(line)
            yield line

    while line := next_line():
        cells, continued = line[:-1].split("\t"), list[str]()
        if line.startswith('"') or '\t"' in line:
            quoted = _quoted_cells(chain([line], noting(continued)))
            # Two stray quotes must not join the complete rows between them.
            are_rows = (
                each.count("\t") == width - 1 for each in [line, *continued] if each.strip()
            )
            if len(quoted) == width and not (continued and width > 1 and all(are_rows)):
                cells = quoted
            else:
                ahead.extendleft(reversed(continued))
                continued = []
        yield number, cells
        number += 1 + len(continued)


def _quoted_cells(lines: Iterator[str]) -> list[str]:
    """Return the first record's cells, or none unless it is quoted properly."""
    try:
        return next(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return []
