"""Which files an output may replace. Names say nothing: a corpus may be called anything."""

import os
import re
from collections.abc import Callable
from enum import Enum

from _ngram_core.runtime.errors import OptionError
from _ngram_core.store.container import MAGIC

START_BYTES = 1 << 16
# Only comments may come first, since a text about language models may quote a header.
ARPA = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:[ \t\r]*(?:#.*)?\n)*+"
    rb"[ \t]*\\data\\\s+(?:ngram\s+\d+\s*=\s*\d+\s+)+\\1-grams:"
)
# Sentences with a numeric label look like counts too, but do not start with the markers. A
# SentencePiece vocabulary does, but goes on with negative numbers.
COUNTS = re.compile(rb"<unk>\t\d+\n<s>\t\d+\n</s>\t\d+\n(?:[^\t\n]+\t\d+\n)*+[^\n]*\Z")
# What matplotlib writes, as against a photograph or a paper.
CHART = re.compile(
    rb"(?s)\x89PNG\r\n.{,200}tEXtSoftware\0Matplotlib"
    rb"|%PDF-1\.\d\n%\xac\xdc \xab\xba\n"
    rb"|<\?xml .{,1000}<dc:title>Matplotlib v"
)


class OutputKind(Enum):
    """What is being written, which decides what it may replace. The values are for messages."""

    MODEL = "model"
    COUNTS = "counts that ngram-fast wrote"
    ANY = "counts, model or chart that ngram-fast wrote"


def _is_model(start: bytes) -> bool:
    return start.startswith(MAGIC) or bool(ARPA.match(start))


RECOGNISERS: dict[OutputKind, list[Callable[[bytes], object]]] = {
    OutputKind.MODEL: [_is_model],
    OutputKind.COUNTS: [COUNTS.match],
    OutputKind.ANY: [_is_model, COUNTS.match, CHART.match],
}


def require_replaceable(path: str, kind: OutputKind) -> None:
    """`train -o *.en`, with the model's name forgotten, must not cost a corpus."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    for read_start in _plain_start, _decompressed_start:
        start = read_start(path)
        if any(recognises(start) for recognises in RECOGNISERS[kind]):
            return
    raise OptionError(
        f"{path} holds no {kind.value}: it holds text or other data, so it is not replaced. "
        "Choose another output path, or remove the file first unless it is also an input"
    )


def _plain_start(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(START_BYTES)


def _decompressed_start(path: str) -> bytes:
    from xopen import xopen  # Slow to import.

    try:
        with xopen(path, "rb", threads=0) as file:
            return file.read(START_BYTES)
    except MemoryError:
        raise
    except Exception:
        # Each decompressor has an error class of its own.
        return b""
