"""Splitting raw documents into a SentencePiece model's pieces."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from _ngram_core.runtime.errors import ModelFileError, OptionError, UnsupportedError
from _ngram_core.text import ccnet
from _ngram_core.text.rows import Row, Rows, in_blocks
from _ngram_core.text.sources import FilePath, open_file

# Real ones have a few megabytes. A language model that is named by mistake has gigabytes.
MAX_MODEL_BYTES = 1 << 26
# SentencePiece needs about a hundred bytes for each character that it is given at once.
MAX_RUN_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class PieceSplitter:
    """Normalises documents, and writes each of their lines as pieces with spaces between."""

    processor: Any
    file_name: str
    # Some of `ccnet.STEPS`, or None while they are still to be chosen.
    steps: tuple[str, ...] | None
    # Whether to write the pieces' ids. Otherwise unknown text stays as it is, as in `spm_encode`.
    as_ids: bool = False

    @classmethod
    def load(cls, path: FilePath, normalize: str | Iterable[str] | None) -> "PieceSplitter":
        steps = None if normalize is None else ccnet.choose_steps(normalize)
        if not isinstance(path, str | os.PathLike):
            raise OptionError(f"sentencepiece must be the path of its model's file; got {path!r}")
        name = os.fsdecode(path)
        try:
            from sentencepiece import SentencePieceProcessor
        except ImportError as error:
            raise UnsupportedError(
                f"{name} needs SentencePiece: install ngram-fast[sentencepiece] ({error})"
            ) from None
        with open_file(path, hints=False) as file:
            content = file.read(MAX_MODEL_BYTES)
        processor = SentencePieceProcessor()
        try:
            processor.LoadFromSerializedProto(content)
        except (RuntimeError, ValueError):
            raise ModelFileError(
                f"{name} is not a SentencePiece model, or it is damaged; "
                "such a file has a name like en.sp.model"
            ) from None
        return cls(processor, name, steps)

    def piece_for(self, word: str) -> str | None:
        """Return the piece that a word of a language model stands for, if it is one."""
        if self.as_ids:
            is_id = word.isdecimal() and int(word) < self.processor.get_piece_size()
            return self.processor.id_to_piece(int(word)) if is_id else None
        return None if self.processor.piece_to_id(word) == self.processor.unk_id() else word

    def split(self, rows: Rows) -> Rows:
        # JSON can spell half of a surrogate pair, which SentencePiece refuses.
        texts = (row.text.encode(errors="replace").decode() for row in rows.rows)
        documents = [list(_runs(ccnet.normalize(text, self.steps or ()))) for text in texts]
        pieces = self._encode(run for runs in documents for _, run in runs)
        return Rows(
            [Row("".join(before + next(pieces) for before, _ in runs), {}) for runs in documents]
        )

    def _encode(self, runs: Iterable[str]) -> Iterator[str]:
        # One call for many runs releases the GIL for long enough that other threads gain by it.
        for batch in in_blocks(Row(run, {}) for run in runs):
            texts = [row.text for row in batch.rows]
            if self.as_ids:
                for ids in self.processor.encode(texts, num_threads=1):
                    yield " ".join(map(str, ids))
            else:
                yield from map(" ".join, self.processor.encode_as_pieces(texts, num_threads=1))


def _runs(text: str) -> Iterator[tuple[str, str]]:
    """Yield each line, or each part of a huge one, after what sets its pieces apart."""
    for number, line in enumerate(text.split("\n")):
        before, start = "\n" if number else "", 0
        while len(line) - start > MAX_RUN_CHARACTERS:
            stop = start + MAX_RUN_CHARACTERS
            space = line.rfind(" ", start, stop)
            yield before, line[start : stop if space < 0 else space]
            before, start = " ", stop if space < 0 else space + 1
        yield before, line[start:]
