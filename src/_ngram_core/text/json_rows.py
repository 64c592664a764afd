"""The rows of JSON Lines and JSON files."""

import json
import re
from collections.abc import Iterator
from typing import Any

from _ngram_core.text.files import MAX_ENTRY_BYTES, short_lines, whole_lines
from _ngram_core.text.rows import AS_PLAIN_TEXT, Row, Rows, TextColumn, in_blocks


def _integer(digits: str) -> int | float:
    """Python refuses integers of thousands of digits."""
    return int(digits) if len(digits) < 100 else float(digits)


MEND = f"mend it, or {AS_PLAIN_TEXT}"
DECODER = json.JSONDecoder(parse_int=_integer)
NOT_SPACE = re.compile(r"[^ \t\n]")
LINE_BREAK = re.compile(r"\n[ \t\n]*")


def json_lines_rows(blocks: Iterator[bytes], column: TextColumn) -> Iterator[Rows]:
    """Yield the rows of each block at once, since the writer of a pipe may wait for them."""
    first = 1
    for block in whole_lines(short_lines(blocks, column.table_name)):
        lines = block.decode().split("\n")
        rows = [
            _row(_parse_line(written, number, column), written, number, column)
            for number, line in enumerate(lines, first)
            if (written := line.strip(" \t"))
        ]
        first += len(lines) - 1
        if rows:
            yield Rows(rows)


def _parse_line(line: str, number: int, column: TextColumn) -> Any:
    try:
        return DECODER.decode(line)
    except json.JSONDecodeError as error:
        fault = f"{error.msg}, column {error.colno}"
    except RecursionError as error:
        fault = str(error)
    raise column.error(number, f"this is not one JSON object ({fault}); {MEND}")


def _row(value: Any, written: str, number: int, column: TextColumn) -> Row:
    if isinstance(value, dict):
        return column.row(value, number, written)
    if value is None or isinstance(value, str):
        return column.row({column.field: value}, number)
    raise column.error(
        number,
        f"expected an object with the text in {column.field!r} (text_field=, --text-field), "
        f"but found {written[:60]!r}",
    )


def json_rows(blocks: Iterator[bytes], column: TextColumn) -> Iterator[Rows]:
    """The file has an array of rows, one row after another, or one object of columns."""
    return in_blocks(_json_rows(_Values(blocks, column), column))


def _json_rows(values: "_Values", column: TextColumn) -> Iterator[Row]:
    is_first = True
    while start := values.peek():
        if start == "[":
            yield from (_row(*element, column) for element in values.elements())
        else:
            value, written, number = values.take()
            if is_first and _is_columns(value, column.field) and not values.peek():
                yield from (column.row(cells, number) for cells in _transposed(value, column.field))
            else:
                yield _row(value, written, number, column)
        is_first = False


def _is_columns(value: Any, field: str) -> bool:
    """Pandas writes a column as an object keyed by the row, and other tools as an array."""
    if not isinstance(value, dict) or not isinstance(texts := value.get(field), list | dict):
        return False
    return all(type(other) is type(texts) and len(other) == len(texts) for other in value.values())


def _transposed(columns: dict[str, Any], field: str) -> Iterator[dict[str, Any]]:
    if isinstance(columns[field], list):
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return ({name: cells.get(key) for name, cells in columns.items()} for key in columns[field])


class _Values:
    """Takes JSON values off a text one at a time, so that an array may have any length."""

    def __init__(self, blocks: Iterator[bytes], column: TextColumn) -> None:
        self._unread = (block.decode() for block in blocks)
        self._column = column
        self._text, self._at, self._line = "", 0, 1

    def peek(self) -> str:
        """Move to the next character that is not white space, and return it, or "" at the end."""
        while not (found := NOT_SPACE.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def take(self) -> tuple[Any, str, int]:
        """Return the next value, how it is written (put on one line), and the line it starts on."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
                break
            except RecursionError as error:
                raise self._error(str(error)) from None
            except json.JSONDecodeError as error:
                # The value may only be incomplete.
                too_long = len(self._text) - self._at > MAX_ENTRY_BYTES
                if too_long or not self._read_more():
                    self._move_to(error.pos)
                    limit = f", or a row is over {MAX_ENTRY_BYTES >> 20} MiB" if too_long else ""
                    raise self._error(error.msg + limit) from None
        written, line = self._text[self._at : end], self._line
        self._move_to(end)
        return value, LINE_BREAK.sub(" ", written) if self._line > line else written, line

    def elements(self) -> Iterator[tuple[Any, str, int]]:
        """Take each element of the array that starts here."""
        self._at += 1
        while self.peek() != "]":
            yield self.take()
            if self.peek() == ",":
                self._at += 1
            elif self.peek() != "]":
                raise self._error("Expecting ',' or ']'")
        self._at += 1

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is parsed only a few times."""
        held, more, size = self._text[self._at :], [], 0
        while size <= len(held) and (piece := next(self._unread, "")):
            more.append(piece)
            size += len(piece)
        if more:
            self._text, self._at = "".join([held, *more]), 0
        return bool(more)

    def _error(self, fault: str) -> Exception:
        return self._column.error(self._line, f"this is not valid JSON ({fault}); {MEND}")
