"""Text files, as blocks of UTF-8 with plain newlines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from _ngram_core.base.errors import InputError, OptionError
from _ngram_core.base.words import MAX_WORD_BYTES
from _ngram_core.text.newlines import count_lines
from ngram_fast.text import signatures

BLOCK_BYTES = 1 << 19
# For a line of an ARPA file, a count file or a word list, which holds only a few words.
MAX_ENTRY_BYTES = 4 * MAX_WORD_BYTES
SPACES = b" \t\n\v\f"
NOT_A_CORPUS = {
    signatures.MODEL: "an ngram_fast model; open it with load()",
    signatures.KENLM_BINARY: "a KenLM binary model; load() the ARPA file it was built from",
    rb"(?s:.*\n)?(?:\xef\xbb\xbf)?[ \t]*\\data\\\s+ngram\s+1\s*=": (
        "an ARPA model; open it with load()"
    ),
    signatures.TAR: "a tar archive; unpack it first",
    signatures.ZIP: "a zip archive or an office document; save it as plain text first",
    rb"%PDF-\d\.\d\s%|\{\\rtf1\\": "a PDF or RTF document; save it as plain text first",
    rb"PAR1\x15": "a Parquet table; write its text to a file, one sentence a line",
    signatures.LFS_POINTER: "a Git LFS pointer; fetch the file with `git lfs pull`",
}
# Without a byte order mark, UTF-16 can pass for UTF-8 that is full of NULs.
UTF16 = {
    # Its mark starts with that of UTF-16.
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"(?:[^\0][\0-\x06]){8}|(?:[^\0]\0){3,}\Z",
    "utf-16-be": rb"(?:[\0-\x06][^\0]){8}|(?:\0[^\0]){3,}\Z",
}


class TooLongError(InputError):
    """A word or a line is over its limit."""


class Continuation(io.BytesIO):
    """Lines from within a plain file, whose first bytes say nothing of what the file is."""


def read_text(file: IO[Any], name: str, encoding: str, *, strict: bool = True) -> Iterator[bytes]:
    """Yield a file's text. A block holds whatever had arrived, so it may end anywhere.

    Unless `strict`, UTF-8 passes unchecked, and the file may hold anything in `short_lines`.
    """
    blocks = _decoded(file, name, encoding, strict)
    return blocks if strict else short_lines(blocks, name)


def _decoded(file: IO[Any], name: str, encoding: str, strict: bool) -> Iterator[bytes]:
    decoder, is_utf8 = _decoder(encoding), codecs.lookup(encoding).name == "utf-8"
    line, after_return = 1, False
    for number, chunk in enumerate(_chunks(file, name)):
        at_start = number == 0 and not isinstance(file, Continuation)
        if at_start:
            _check_start(chunk, name, encoding, strict)
        try:
            if isinstance(chunk, str):
                block = chunk.encode()
            elif is_utf8:
                block = chunk
                if strict:
                    decoder.decode(chunk, final=not chunk)
            else:
                block = decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(error.encoding, "replace").encode()
                line += with_newlines(before, after_return).count(b"\n")
            raise wrong_encoding(f"{name}, line {line}", encoding) from None
        if block:
            block, after_return = with_newlines(block, after_return), block.endswith(b"\r")
            if at_start and strict:
                # The encoding or the line ends may have hidden what it is.
                _refuse_other_files(block, name)
            line += count_lines(block)
            yield block


def with_newlines(block: bytes, after_return: bool) -> bytes:
    block = block.removeprefix(b"\n") if after_return else block
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise OptionError(f"there is no text encoding named {encoding!r}") from None


def wrong_encoding(where: str, encoding: str, guess: str = "such as latin-1") -> InputError:
    return InputError(
        f"{where}: this is not {encoding} text; name the file's encoding with encoding= "
        f"(--encoding), {guess}"
    )


class _Nameless(io.RawIOBase):
    """xopen would trust a file's name, also when the file decompresses itself."""

    def __init__(self, file: IO[bytes]) -> None:
        self._read: Callable[[int], bytes] = getattr(file, "read1", file.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _chunks(file: IO[Any], name: str) -> Iterator[bytes | str]:
    """Yield the file's bytes, or its text if it decodes itself; the last chunk is empty."""
    try:
        if isinstance(file.read(0), bytes) and not isinstance(file, Continuation):
            from xopen import xopen  # Slow to import, and scoring strings never needs it.

            file = xopen(io.BufferedReader(_Nameless(file)), "rb", threads=0)
        read: Callable[[int], bytes | str] = getattr(file, "read1", file.read)
        while chunk := read(BLOCK_BYTES):
            yield chunk
        yield chunk
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not {error.encoding} text; open it with its real encoding="
        ) from None
    except Exception as error:
        # Each decompressor has an error class of its own.
        raise InputError(f"{name} cannot be read to its end: {error}") from error


def _refuse_other_files(start: bytes, name: str) -> None:
    for pattern, what in NOT_A_CORPUS.items():
        if re.match(pattern, start[:4096]):
            raise InputError(f"{name} is not a corpus: it is {what}")


def _check_start(chunk: bytes | str, name: str, encoding: str, strict: bool) -> None:
    start = chunk[:4096].encode(errors="replace") if isinstance(chunk, str) else chunk[:4096]
    if strict:
        _refuse_other_files(start, name)
    declared = codecs.lookup(encoding).name
    for likely, pattern in UTF16.items() if isinstance(chunk, bytes) else ():
        if re.match(pattern, start) and not declared.startswith((likely, "utf-32")):
            raise wrong_encoding(f"{name}, line 1", encoding, f"probably {likely}")


def short_lines(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Pass blocks on, but refuse an endless word or line before anything gathers it."""
    line, word_bytes, line_bytes = 1, 0, 0
    for block in blocks:
        word, word_bytes = _unbroken(block, SPACES, word_bytes)
        entry, line_bytes = _unbroken(block, b"\n", line_bytes)
        if word > MAX_WORD_BYTES or entry > MAX_ENTRY_BYTES:
            what, limit = (
                ("a word", MAX_WORD_BYTES) if word > MAX_WORD_BYTES else ("it", MAX_ENTRY_BYTES)
            )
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
