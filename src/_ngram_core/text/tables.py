"""Telling a table's file from plain text, and choosing the reader of its rows."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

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
# Names joined by commas. Pandas leaves the first one out.
COLUMN_NAMES = re.compile(r"(?:[A-Za-z_]\w*)?(?:,[A-Za-z_]\w*)+")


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
    if JSON.match(head):
        return "json"
    if _is_header(head, field) or _is_other_header(head):
        return "csv"
    # Whoever names a column for a stream means that it is a table.
    return "csv" if path is None and field != DEFAULT_FIELD else PLAIN


def _has_several_json_lines(head: bytes) -> bool:
    first = JSON_LINES.match(head)
    return bool(first and JSON_LINES.match(head, first.end()))


def _is_header(head: bytes, field: str) -> bool:
    """Whether the first line names the text's column among others, unlike any sentence."""
    line = head.lstrip(b"\n").partition(b"\n")[0].decode(errors="replace")
    for delimiter in DELIMITERS:
        columns = columns_of(line, delimiter)
        is_prose = f"{delimiter} " in line or any(len(name.split()) > 3 for name in columns)
        if len(columns) > 1 and find_column(field, columns) is not None and not is_prose:
            return True
    return False


def _is_other_header(head: bytes) -> bool:
    """Whether a row with some text lies under a header, which may lack the text's column."""
    header, row, *_ = f"{head.decode(errors='replace')}\n".split("\n", 2)
    if not COLUMN_NAMES.fullmatch(header) or " " not in row:
        return False
    return len(columns_of(row, ",")) == len(columns_of(header, ","))
