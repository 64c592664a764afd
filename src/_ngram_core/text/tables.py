"""Telling a table's file from plain text, and choosing the reader of its rows."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from _ngram_core.text.delimited_rows import DELIMITERS, columns_of, delimited_rows
from _ngram_core.text.json_rows import json_lines_rows, json_rows
from _ngram_core.text.rows import Rows, TextColumn, find_column

PLAIN = "plain"
DEFAULT_FIELD = "text"
ROW_READERS: dict[str, Callable[[Iterator[bytes], TextColumn], Iterator[Rows]]] = {
    "jsonl": json_lines_rows,
    "json": json_rows,
    "csv": partial(delimited_rows, usual=","),
    "tsv": partial(delimited_rows, usual="\t"),
}
SUFFIX = re.compile(r"\.(jsonl|ndjson|json|csv|tsv)(?:\.(?:gz|gzip|bz2|xz|zst|zstd))?\Z")
# How much of a file's text tells its format.
HEAD_BYTES = 1 << 16
JSON_KEY = rb'\{\s*"(?:[^"\\\n]|\\.)*"\s*:'
# An object that closes on its first line, or whose first line goes on past the head.
JSON_LINES = re.compile(rb"\s*" + JSON_KEY + rb"(?:[^\n]*\}[ \t]*\n|[^\n]*\Z)")
JSON = re.compile(rb"\s*(?:\[\s*)?" + JSON_KEY)
# A sentence that goes on after the object that it quotes.
QUOTES_JSON = re.compile(rb'[^\n]*\} +[A-Za-z][^\n{}\[\]"]*\n')
COLUMN_NAME = re.compile(r"[^\W\d][\w .:-]*")
USUAL_NAME = re.compile(
    r"(?i)\w_\w|\b(?:u?id|idx|index|url|path|label|lang|title|body|content|sentence|review|comment"
    r"|tweet|message|description|transcript|transcription|question|source|src|text)\d?\Z"
)
# How many rows are held against a header, and how many must fit one without a usual name.
SAMPLE_ROWS, LEAST_ROWS = 20, 3


def with_head(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the start of a text, and all of it. A pipe is not read past its first line."""
    head = b""
    while len(head) < HEAD_BYTES and b"\n" not in head and (block := next(blocks, b"")):
        head += block
    return head[:HEAD_BYTES], chain([head] if head else [], blocks)


def format_of(path: str | None, head: bytes, field: str) -> str:
    """Return PLAIN or a key of ROW_READERS. A stream such as standard input has no `path`."""
    suffix = SUFFIX.search(path.lower()) if path else None
    if suffix and suffix[1] == "json":
        return "jsonl" if _has_several_json_lines(head) else "json"
    if suffix and suffix[1] in ("jsonl", "ndjson"):
        return "json" if JSON.match(head) and head.lstrip().startswith(b"[") else "jsonl"
    if suffix:
        return suffix[1]
    if JSON_LINES.match(head):
        return "jsonl"
    if JSON.match(head) and not QUOTES_JSON.match(head):
        return "json"
    if _has_header(head, field):
        return "csv"
    # Whoever names a column for a stream means that it is a table.
    return "csv" if path is None and field != DEFAULT_FIELD else PLAIN


def _has_several_json_lines(head: bytes) -> bool:
    first = JSON_LINES.match(head)
    return bool(first and JSON_LINES.match(head, first.end()))


def _has_header(head: bytes, field: str) -> bool:
    """Whether the first line names columns, unlike any sentence."""
    header, _, rest = head.lstrip(b"\n").decode(errors="replace").partition("\n")
    # The head may end within a line.
    lines = [f"{line}\n" for line in rest.split("\n")[:-1] if line.strip()]
    for delimiter in DELIMITERS:
        columns = columns_of(header, delimiter)
        is_prose = f"{delimiter} " in header or any(len(name.split()) > 3 for name in columns)
        if len(columns) < 2 or is_prose:
            continue
        if find_column(field, columns) is None:
            if _is_other_table(columns, lines, delimiter):
                return True
        elif not lines or any(delimiter in line or line.startswith('"') for line in lines):
            return True
    return False


def _is_other_table(columns: list[str], lines: list[str], delimiter: str) -> bool:
    """Whether rows with some text lie under a header that lacks the text's column."""
    # Pandas leaves the first name out.
    if not all(map(COLUMN_NAME.fullmatch, [columns[0] or "index", *columns[1:]])):
        return False
    usual = sum(bool(USUAL_NAME.search(name)) for name in columns)
    if not lines:
        return usual == len(columns)
    # Tabs may stand for spaces in plain text, so there the names must say that it is a table.
    if not usual and (delimiter == "\t" or len(lines) < LEAST_ROWS or " " in "".join(columns)):
        return False
    if not any(" " in line for line in lines):
        return False
    sample = lines[:SAMPLE_ROWS]
    if all(line.count(delimiter) == len(columns) - 1 for line in sample):
        return True
    try:
        rows = list(islice(csv.reader(lines, delimiter=delimiter), SAMPLE_ROWS))
    except csv.Error:
        return False
    # The last of several may be cut short within its quotes.
    return all(len(row) == len(columns) for row in (rows[:-1] if len(rows) > 2 else rows))
