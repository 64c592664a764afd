"""The header of a binary, from which the size of every part follows."""

import re
import struct
from dataclasses import dataclass

import numpy as np

from _ngram_core.formats.kenlm.binary_file import BinaryFile
from _ngram_core.runtime.errors import ModelFileError
from _ngram_core.runtime.words import MAX_ORDER
from _ngram_core.table.table import MAX_NGRAMS_PER_ORDER

FIRST_LINE = b"mmap lm http://kheafield.com/code format version 5\n".ljust(56, b"\0")
# They show the byte order and the padding of the machine that built the file.
TEST_VALUES = struct.pack("<3f2I4xQ", 0, 1, -0.5, 1, 2**32 - 1, 1)
FIELDS = struct.Struct("<56s32sB3xfIB3xI")
PROBING, REST_COSTS, TRIE, QUANTISED_TRIE, SHORT_TRIE, QUANTISED_SHORT_TRIE = range(6)


@dataclass(frozen=True)
class Header:
    type: int
    # How many buckets a hash table has for each entry.
    multiplier: float
    has_words: bool
    # How many n-grams each order has.
    counts: list[int]

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def size(self) -> int:
        return aligned(FIELDS.size + 8 * self.order)

    @property
    def is_trie(self) -> bool:
        return self.type >= TRIE


def aligned(offset: int) -> int:
    return (offset + 7) // 8 * 8


def read_header(file: BinaryFile) -> Header:
    _require_version(file)
    fields = FIELDS.unpack(file.read(0, np.uint8, FIELDS.size).tobytes())
    first_line, test_values, order, multiplier, kind, has_words, search_version = fields
    if first_line != FIRST_LINE:
        raise file.damaged("its first line is mangled")
    if test_values != TEST_VALUES:
        raise _unsupported(file, "was built for another kind of processor, or is damaged")
    if kind > QUANTISED_SHORT_TRIE:
        raise _unsupported(file, f"has the unknown type {kind}")
    if not 2 <= order <= MAX_ORDER:
        raise file.damaged(f"its order is {order}, and not from 2 to {MAX_ORDER}")
    counts = file.read(FIELDS.size, np.uint64, order).tolist()
    header = Header(kind, multiplier, bool(has_words), counts)
    require_version(file, "n-grams", search_version, int(header.is_trie))
    if not counts[0] or max(counts) > MAX_NGRAMS_PER_ORDER:
        raise file.damaged(f"an order has no words, or over {MAX_NGRAMS_PER_ORDER:,} n-grams")
    if not header.is_trie and not 1 <= multiplier < 2**32:
        raise file.damaged(f"its probing multiplier is {multiplier:g}")
    return header


def _require_version(file: BinaryFile) -> None:
    start = file.read(0, np.uint8, min(file.size, len(FIRST_LINE))).tobytes()
    if b" incomplete\n" in start:
        raise ModelFileError(
            f"{file.name} is a KenLM binary whose build did not finish; run build_binary again, "
            "or load the ARPA file"
        )
    if found := re.search(rb" version (\d+)\n", start):
        require_version(file, "format", int(found[1]), 5)


def require_version(file: BinaryFile, part: str, found: int, known: int) -> None:
    if found != known:
        raise _unsupported(file, f"has version {found} of the {part}, and only {known} can be read")


def _unsupported(file: BinaryFile, problem: str) -> ModelFileError:
    return ModelFileError(
        f"{file.name} is a KenLM binary that {problem}; load the ARPA file that it was built from"
    )
