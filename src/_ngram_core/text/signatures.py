"""Recognising the files that users bring by mistake."""

import re
from collections.abc import Iterator

from _ngram_core.runtime.errors import InputError

MODEL = rb"\x89NGF\r?\n\x1a\n"
KENLM_BINARY = rb"mmap lm http://kheafield"
LFS_POINTER = rb"version https://git-lfs\S+\noid "
PARQUET = rb"PAR1\x15"
TAR = rb"(?s:.{257})ustar(?:\0|  \0)"
ZIP = rb"PK\x03\x04"
WEB_PAGE = rb"(?is)\s*(?:<\?xml.*?>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype\s+html|html)[\s>]"

# How much of a file's start is searched for a signature.
START_BYTES = 4096
ARPA_MODEL = "an ARPA model; open it with load()"
NOT_TEXT = {
    MODEL: "an ngram_fast model; open it with load()",
    KENLM_BINARY: "a KenLM binary model; open it with load()",
    TAR: "a tar archive; unpack it first",
    ZIP: "a zip archive or an office document; save it as plain text first",
    rb"7z\xbc\xaf\x27\x1c|\x04\x22\x4d\x18": "compressed with 7-Zip or LZ4; unpack it first",
    rb"%PDF-\d\.\d\s%|\{\\rtf1\\": "a PDF or RTF document; save it as plain text first",
    PARQUET: "a Parquet table, which cannot be read as plain text",
    rb"ARROW1\0\0": "an Arrow file; save it as Parquet, or pass the table that pyarrow reads",
    LFS_POINTER: "a Git LFS pointer; fetch the file with `git lfs pull`",
}

ARPA_PREAMBLE_BYTES = 4 << 20
ARPA_COUNTS = re.compile(rb"^[ \t]*\\data\\\s+ngram\s+1\s*=", re.MULTILINE)
ARPA_HEADER = re.compile(rb"\\data\\\s+(?:ngram\s+\d+\s*=\s*\d+\s+)+\\1-grams:")
ARPA_END = re.compile(rb"\n[ \t]*\\end\\\s*\Z")


def refuse_other_files(start: bytes, name: str) -> None:
    for pattern, what in NOT_TEXT.items():
        if re.match(pattern, start[:START_BYTES]):
            raise not_a_corpus(name, what)


def refusing_arpa(blocks: Iterator[bytes], name: str, is_start: bool = True) -> Iterator[bytes]:
    """Pass a file's text on, unless it turns out to be an ARPA model.

    A large corpus may quote a header somewhere, so far into a file only the last line tells.
    """
    passed, tail = 0, b""
    for block in blocks:
        if is_start and passed < ARPA_PREAMBLE_BYTES:
            text = tail + block
            opens_so = passed < START_BYTES and ARPA_COUNTS.search(text, 0, START_BYTES)
            if opens_so or ARPA_HEADER.search(text):
                raise not_a_corpus(name, ARPA_MODEL)
        passed += len(block)
        tail = (tail + block[-START_BYTES:])[-START_BYTES:]
        yield block
    if ARPA_END.search(tail):
        raise not_a_corpus(name, ARPA_MODEL)


def not_a_corpus(name: str, what: str) -> InputError:
    return InputError(f"{name} is not a corpus: it is {what}")
