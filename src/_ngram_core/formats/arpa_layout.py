"""Finding the header and the sections of an ARPA file."""

import re
from collections.abc import Iterator
from itertools import chain

from _ngram_core.runtime.errors import ModelFileError, TooLongError
from _ngram_core.runtime.words import MAX_ORDER
from _ngram_core.text import signatures
from _ngram_core.text.newlines import count_lines

MAX_PREAMBLE = 4 << 20
# Comments may quote any one of these lines, but not all of them in this order.
HEADER = re.compile(
    rb"^[ \t]*\\data\\[ \t]*\n((?:\s*ngram[ \t]+\d+[ \t]*=[ \t]*\d+[ \t]*\n)+)"
    rb"\s*\\1-grams:[ \t]*\n",
    re.MULTILINE,
)
SECTION = re.compile(rb"\\(\d{1,9})-grams:|\\end\\")
OTHER_FILES = {
    rb"iARPA[ \t]*\n": "in IRSTLM's iARPA format; convert it with `compile-lm --text=yes`",
    rb"qARPA[ \t\d]*\n": "in IRSTLM's qARPA format; use the ARPA file that it was made from",
    signatures.LFS_POINTER: "a Git LFS pointer; fetch the file with `git lfs pull`",
    signatures.MODEL: "a compressed ngram_fast model; decompress it, so that it can be mapped",
    rb"\s*\Z": "empty",
}
# What a download may turn out to be. These are ruled out by a header, as anything may precede it.
DOWNLOADS = {
    signatures.ZIP: "a zip archive; unpack it first",
    signatures.TAR: "a tar archive; unpack it first",
    rb"(?i)<!doctype html|<html": "a web page; download the raw file",
}
DATA_LINE = re.compile(rb"^[ \t]*\\data\\[ \t]*\n", re.MULTILINE)


class ArpaLayout:
    """An ARPA file's header, and its body cut into sections."""

    def __init__(self, blocks: Iterator[bytes], name: str) -> None:
        """`blocks` hold whole lines."""
        self._name, blocks = name, _as_model_file(blocks)
        start, header = b"", None
        while not header and len(start) < MAX_PREAMBLE and (block := next(blocks, None)):
            start += block
            header = HEADER.search(start) if b"-grams:" in block else None
        for pattern, what in (OTHER_FILES if header else OTHER_FILES | DOWNLOADS).items():
            if re.match(pattern, start.lstrip()):
                raise ModelFileError(f"{name} is {what}")
        if not header:
            raise _no_header(start, name)
        sizes = re.findall(rb"(\d{1,99})[ \t]*=[ \t]*(\d{1,99})", header[1])
        self.declared = {int(n): int(size) for n, size in sizes}
        self.preamble = start[: header.start()]
        self.first_line = count_lines(start[: header.end()]) + 1
        self._body = chain([start[header.end() :]], blocks)

    def pieces(self) -> Iterator[tuple[int, memoryview]]:
        """Yield runs of lines with their order. One line, the heading, lies between sections."""
        order, line = 1, self.first_line
        for block in self._body:
            start = 0
            for line_start, line_end, heading in _headings(block):
                yield order, memoryview(block)[start:line_start]
                if heading[1] is None:
                    return
                if not order < int(heading[1]) <= MAX_ORDER:
                    line += count_lines(block[:line_start])
                    raise ModelFileError(
                        f"{self._name}, line {line}: the {int(heading[1])}-grams follow the "
                        f"{order}-grams; the sections must rise in order, up to {MAX_ORDER}"
                    )
                order, start = int(heading[1]), line_end + 1
            yield order, memoryview(block)[start:]
            line += count_lines(block)
        raise ModelFileError(f"{self._name} is cut short: it has no \\end\\ line; get it again")


def _no_header(start: bytes, name: str) -> ModelFileError:
    if found := DATA_LINE.search(start):
        return ModelFileError(
            f"{name}, line {count_lines(start[: found.end()])}: \\data\\ must be followed by "
            "counts such as 'ngram 1=5' and then by \\1-grams:; is the file cut short or mangled?"
        )
    return ModelFileError(
        f"{name} is not an ngram_fast model, and has no ARPA header (\\data\\, the counts, "
        "\\1-grams:); if it is a corpus, train on it"
    )


def _as_model_file(blocks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from blocks
    except TooLongError as error:
        raise ModelFileError(str(error)) from None


def _headings(block: bytes) -> Iterator[tuple[int, int, re.Match[bytes]]]:
    at = block.find(b"\\")
    while at >= 0:
        start, end = block.rfind(b"\n", 0, at) + 1, block.index(b"\n", at)
        if heading := SECTION.fullmatch(block[start:end].strip()):
            yield start, end, heading
        at = block.find(b"\\", end)
