"""Text files, as blocks of UTF-8 with plain newlines."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from _ngram_core.base.errors import InputError, OptionError

BLOCK_BYTES = 1 << 20
MAX_WORD_BYTES = 16 << 20
NOT_A_CORPUS = {
    rb"\x89NGF\r\n\x1a\n": "an ngram_fast model; open it with load()",
    rb"mmap lm http://kheafield": "a KenLM binary model",
    rb"(?s:.*\n)?(?:\xef\xbb\xbf)?\\data\\\s+ngram\s+1\s*=": "an ARPA model",
    rb"version https://git-lfs\S+\noid ": "a Git LFS pointer; fetch the file with `git lfs pull`",
}
# Without a byte order mark, UTF-16 can pass for UTF-8 that is full of NULs.
BARE_UTF16 = re.compile(rb"(?:[^\0]\0){8}|(?:\0[^\0]){8}|(?:[^\0]\0){3,}\Z|(?:\0[^\0]){3,}\Z")


def read_text(file: IO[Any], name: str, encoding: str) -> Iterator[bytes]:
    """Yield a file's text. A block holds whatever had arrived, so it may end anywhere."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    decoder = _decoder(encoding)
    line = 1
    for number, chunk in enumerate(_chunks(file, name)):
        if number == 0:
            _check_start(chunk, name, encoding)
        try:
            text = chunk if isinstance(chunk, str) else decoder.decode(chunk, final=not chunk)
            block = newlines.decode(text, final=not chunk).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(error.encoding, "replace")
                line += newlines.decode(before, final=True).count("\n")
            raise _wrong_encoding(f"{name}, line {line}", encoding) from None
        line += block.count(b"\n")
        yield block


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise OptionError(f"there is no encoding named {encoding!r}") from None


def _wrong_encoding(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where}: this is not {encoding} text; name the file's encoding with encoding= "
        "(--encoding), such as latin-1 or utf-16"
    )


def _chunks(file: IO[Any], name: str) -> Iterator[bytes | str]:
    """Yield the file's bytes, or its text if it decodes itself; the last chunk is empty."""
    try:
        if isinstance(file.read(0), bytes):
            from xopen import xopen  # Slow to import, and scoring strings never needs it.

            file = xopen(file, "rb", threads=0)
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


def _check_start(chunk: bytes | str, name: str, encoding: str) -> None:
    start = chunk[:4096].encode(errors="replace") if isinstance(chunk, str) else chunk[:4096]
    for pattern, what in NOT_A_CORPUS.items():
        if re.match(pattern, start):
            raise InputError(f"{name} is not a corpus: it is {what}")
    if codecs.lookup(encoding).name == "utf-8" and BARE_UTF16.match(start):
        raise _wrong_encoding(f"{name}, line 1", encoding)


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


def whole_tokens(blocks: Iterator[bytes], name: str, characters: bool) -> Iterator[bytes]:
    """Regroup blocks so that none ends inside a token, however long the line."""
    held = b""
    line = 1
    for block in blocks:
        held += block
        cut = held.rfind(b"\n") + 1 or max(held.rfind(space) for space in b" \t\v\f")
        if characters and len(held) - cut > BLOCK_BYTES:
            # Keep back more than a marker's length, and cut between characters.
            cut = len(held) - 8
            while held[cut] & 0xC0 == 0x80:
                cut -= 1
        if cut > 0:
            line += held.count(b"\n", 0, cut)
            yield held[:cut]
            held = held[cut:]
        if len(held) > MAX_WORD_BYTES:
            raise InputError(
                f"{name}, line {line}: a word is longer than the limit of {MAX_WORD_BYTES >> 20} "
                'MiB; for text without spaces use unit="char" (--unit char)'
            )
    yield held + b"\n"
