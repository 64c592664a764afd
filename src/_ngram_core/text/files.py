"""Text files, as blocks of UTF-8 with plain newlines. This is where bytes become text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

from _ngram_core.runtime.errors import InputError, OptionError, TooLongError
from _ngram_core.runtime.words import MAX_WORD_BYTES
from _ngram_core.text.compression import read_chunks
from _ngram_core.text.newlines import count_lines
from _ngram_core.text.signatures import START_BYTES, refuse_other_files

BLOCK_BYTES = 1 << 19
# For a line of an ARPA file, a count file or a word list, and for a row of a table.
MAX_ENTRY_BYTES = 4 * MAX_WORD_BYTES
SPACES = b" \t\n\v\f"
BYTE_ORDER_MARK = "\ufeff"
# Without a byte order mark, UTF-16 can pass for UTF-8 that is full of NULs.
UTF16 = {
    # Its mark starts with that of UTF-16.
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"(?:[^\0][\0-\x06]){8}|(?:[^\0]\0){3,}\Z",
    "utf-16-be": rb"(?:[\0-\x06][^\0]){8}|(?:\0[^\0]){3,}\Z",
}


def read_text(file: IO[Any], name: str, encoding: str, *, strict: bool = True) -> Iterator[bytes]:
    """Yield a file's text. A block holds whatever had arrived, so it may end anywhere.

    Unless `strict`, bytes that are not UTF-8 pass, and the file may hold anything in `short_lines`.
    """
    return text_of(content(file, name), name, encoding, strict=strict)


def text_of(
    chunks: Iterator[bytes | str], name: str, encoding: str, *, strict: bool = True
) -> Iterator[bytes]:
    """`read_text`, for content that the caller has begun to read."""
    chunks = checked_start(chunks, name, encoding, strict=strict)
    blocks = decode(chunks, name, encoding, strict=strict)
    return blocks if strict else short_lines(blocks, name)


def content(file: IO[Any], name: str) -> Iterator[bytes | str]:
    return read_chunks(file, name, BLOCK_BYTES)


def decode(
    chunks: Iterable[bytes | str], name: str, encoding: str, *, strict: bool = True
) -> Iterator[bytes]:
    """Yield a file's content as UTF-8, with every line end an LF and no byte order marks."""
    errors = "strict" if strict or codec(encoding).name != "utf-8" else "surrogateescape"
    decoder = codec(encoding).incrementaldecoder(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, at_line_start = 1, True
    for chunk in chain(chunks, [b""]):
        try:
            text = chunk if isinstance(chunk, str) else decoder.decode(chunk, final=not chunk)
            text = _without_marks(newlines.decode(text, final=not chunk), at_line_start)
            block = text.encode(errors=errors)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(error.encoding, "replace")
                line += newlines.decode(before, final=True).count("\n")
            raise wrong_encoding(f"{name}, line {line}", encoding) from None
        if block:
            line, at_line_start = line + count_lines(block), block.endswith(b"\n")
            yield block


def _without_marks(text: str, at_line_start: bool) -> str:
    """Files that were joined end to end have a byte order mark at the start of any line."""
    if BYTE_ORDER_MARK not in text:
        return text
    text = text.lstrip(BYTE_ORDER_MARK) if at_line_start else text
    return re.sub(f"\n{BYTE_ORDER_MARK}+", "\n", text)


def codec(encoding: str) -> codecs.CodecInfo:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding)
    except LookupError:
        raise OptionError(f"there is no text encoding named {encoding!r}") from None


def wrong_encoding(where: str, encoding: str, guess: str = "such as latin-1") -> InputError:
    return InputError(
        f"{where}: this is not {encoding} text; name the file's encoding with encoding= "
        f"(--encoding), {guess}"
    )


def checked_start(
    chunks: Iterator[bytes | str], name: str, encoding: str, *, strict: bool = True
) -> Iterator[bytes | str]:
    """Pass a file's content on, unless its start shows that it is not text in this encoding."""
    for first in chunks:
        start = first[:START_BYTES]
        if strict:
            as_bytes = start.encode(errors="replace") if isinstance(start, str) else start
            refuse_other_files(as_bytes.replace(b"\r\n", b"\n"), name)
        if isinstance(start, bytes):
            _refuse_utf16(start, name, encoding)
        yield first
        yield from chunks


def _refuse_utf16(start: bytes, name: str, encoding: str) -> None:
    declared = codec(encoding).name
    for likely, pattern in UTF16.items():
        if re.match(pattern, start) and not declared.startswith((likely, "utf-32")):
            raise wrong_encoding(f"{name}, line 1", encoding, f"probably {likely}")


def short_lines(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Pass blocks on, but refuse an endless word or line before anything gathers it."""
    line, word_bytes, line_bytes = 1, 0, 0
    for block in blocks:
        word, word_bytes = _unbroken(block, SPACES, word_bytes)
        entry, line_bytes = _unbroken(block, b"\n", line_bytes)
        if word > MAX_WORD_BYTES or entry > MAX_ENTRY_BYTES:
            is_word = word > MAX_WORD_BYTES
            what, limit = ("a word", MAX_WORD_BYTES) if is_word else ("it", MAX_ENTRY_BYTES)
            raise TooLongError(
                f"{name}, line {line}: {what} is longer than the limit of {limit >> 20} MiB; "
                "check that this is the right file, with one entry a line"
            )
        line += count_lines(block)
        yield block


def _unbroken(block: bytes, breaks: bytes, carried: int) -> tuple[int, int]:
    """Return the lengths of the runs without `breaks` that cross the block's start and its end."""
    first, last = len(block), -1
    for byte in breaks:
        if (found := block.find(byte, 0, first)) >= 0:
            first = found
        last = max(last, block.rfind(byte, last + 1))
    return carried + first, len(block) - last - 1 + (carried if last < 0 else 0)


def whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Regroup blocks so that each ends with a newline."""
    held: list[bytes] = []
    for block in blocks:
        lines, newline, rest = block.rpartition(b"\n")
        if newline:
            yield b"".join([*held, lines, newline])
            held = []
        if rest:
            held.append(rest)
    if held:
        yield b"".join([*held, b"\n"])


def whole_tokens(
    blocks: Iterator[bytes], name: str, characters: bool, line: int = 1
) -> Iterator[bytes]:
    """Regroup blocks so that none ends inside a token, however long the line."""
    held = bytearray()
    for block in blocks:
        # What is held has no break past its start, and a pipe's blocks are small.
        new = len(held)
        held += block
        cut = max(held.rfind(b"\n", new) + 1, *(held.rfind(space, new) for space in b" \t\v\f"))
        if characters and len(held) - cut > BLOCK_BYTES:
            # Keep back more than a marker's length, and cut between characters.
            cut = len(held) - 8
            while held[cut] & 0xC0 == 0x80:
                cut -= 1
            # The encoder drops spaces that end a block, non-ASCII ones too.
            cut = len(held[:cut].decode().rstrip().encode()) or cut
        if cut > 0:
            line += count_lines(block)
            yield bytes(memoryview(held)[:cut])
            held = held[cut:]
        if len(held) - held[:1].isspace() > MAX_WORD_BYTES:
            raise TooLongError(
                f"{name}, line {line}: a word is longer than the limit of {MAX_WORD_BYTES >> 20} "
                'MiB; for text without spaces use unit="char" (--unit char)'
            )
    yield bytes(held) + b"\n"
