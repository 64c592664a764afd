"""The rows of a table, whatever kind of table they come from."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import InputError

CHARACTERS_PER_BLOCK = 1 << 19
ROWS_PER_BLOCK = 4096
MOST_LISTED_COLUMNS = 30
AS_PLAIN_TEXT = "read the file as plain text with text_field=None (--plain)"


class Row(NamedTuple):
    """One row of a table: its text, and its other columns."""

    text: str
    # A reader may leave out the other columns unless it is asked for whole rows.
    cells: Mapping[str, Any]
    # The object as it stands in a JSON file.
    json: str | None = None


@dataclass(frozen=True)
class Rows:
    """A run of rows. Each line of a row's text is a sentence."""

    rows: list[Row]

    def lines(self) -> bytes:
        """Return the texts as UTF-8, with at least one line for each row."""
        # JSON can spell half of a surrogate pair, and crawled text often does.
        return "".join([f"{row.text}\n" for row in self.rows]).encode(errors="replace")

    def first_lines(self) -> AnyArray:
        """Return where each row starts among the `lines`."""
        return np.cumsum([0, *(row.text.count("\n") + 1 for row in self.rows[:-1])])


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def in_blocks(rows: Iterable[Row]) -> Iterator[Rows]:
    block, characters = [], 0
    for row in rows:
        block.append(row)
        characters += len(row.text)
        if characters >= CHARACTERS_PER_BLOCK or len(block) >= ROWS_PER_BLOCK:
            yield Rows(block)
            block, characters = [], 0
    if block:
        yield Rows(block)


def find_column(field: str, columns: Sequence[Any]) -> str | None:
    """Return the column of this name, or else the only one that differs from it just in case."""
    if field in columns:
        return field
    alike = [name for name in columns if isinstance(name, str) and name.lower() == field.lower()]
    return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class TextColumn:
    """The column that holds a table's text."""

    field: str
    table_name: str
    # Whether the table's errors count "line"s or "row"s.
    counted_in: str = "line"

    def error(self, number: int, message: str) -> InputError:
        return InputError(f"{self.table_name}, {self.counted_in} {number}: {message}")

    def row(self, cells: Mapping[str, Any], number: int, json: str | None = None) -> Row:
        name = self.field if self.field in cells else find_column(self.field, list(cells))
        if name is None:
            raise self.error(number, self._missing(list(cells)))
        cell = cells[name]
        if not isinstance(cell, str):
            cell = self._as_text(cell, number)
        return Row(plain_newlines(cell), cells, json)

    def _as_text(self, cell: object, number: int) -> str:
        # Pandas marks a missing string with NaN.
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return ""
        raise self.error(
            number,
            f"{self.field!r} holds {repr(cell)[:60]}, which is not a string; name a column of "
            "text with text_field= (--text-field)",
        )

    def among(self, columns: Sequence[Any]) -> "TextColumn":
        """Return this column as a table's header spells it."""
        if (name := find_column(self.field, columns)) is None:
            raise InputError(f"{self.table_name}: {self._missing(columns)}")
        if columns.count(name) > 1:
            raise InputError(f"{self.table_name} has two columns {name!r}; rename one")
        return replace(self, field=name)

    def _missing(self, columns: Sequence[Any]) -> str:
        listed = [repr(column)[:60] for column in columns[:MOST_LISTED_COLUMNS]]
        listed += ["..."] * (len(columns) > MOST_LISTED_COLUMNS)
        # Only a table that is counted in lines is a text file.
        otherwise = f", or {AS_PLAIN_TEXT}" if self.counted_in == "line" else ""
        return (
            f"there is no column {self.field!r}; the columns are {', '.join(listed) or 'none'}; "
            f"name the one with the text with text_field= (--text-field){otherwise}"
        )
