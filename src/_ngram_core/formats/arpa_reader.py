"""From an ARPA file to a table."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from _ngram_core.formats.arpa_layout import ArpaLayout
from _ngram_core.formats.arpa_settings import import_tokenizer, recorded_tokenizer
from _ngram_core.formats.file_words import as_meant
from _ngram_core.formats.imported_levels import ROUNDING_NOISE, ranked_unigrams, set_start_aside
from _ngram_core.formats.parser import LineParser
from _ngram_core.runtime.arrays import F32, U32, AnyArray
from _ngram_core.runtime.errors import ArpaWarning, ModelFileError
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.runtime.notices import warn
from _ngram_core.runtime.words import BOS, EOS, MARKERS, MISSING, UNK
from _ngram_core.table.assembly import arrange
from _ngram_core.table.row_loops import gather
from _ngram_core.table.smoothed import Smoothing
from _ngram_core.table.table import Level, Table
from _ngram_core.text.collector import WordCollector
from _ngram_core.text.files import whole_lines, wrong_encoding
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer

# For each run of lines: its first line, and its entries' lines from there, or how many it has if
# they follow one another.
LineNumbers = list[tuple[int, U32 | int]]


@dataclass(frozen=True)
class Lines:
    """The entries in a run of lines. `numbers` counts lines from the start of the run."""

    ids: U32
    logprobs: F32
    backoffs: F32
    numbers: U32
    line_count: int
    # The first line that is wrong: its number, and what is wrong with it.
    fault: tuple[int, str] | None


def read_arpa(
    text: Iterator[bytes],
    name: str,
    encoding: str,
    tokenizer: Tokenizer,
    unknown_logprob: float,
    job: Job,
) -> Table:
    layout = ArpaLayout(whole_lines(text), name)
    recorded = recorded_tokenizer(layout.preamble, name)
    reader = ArpaReader(name, layout.first_line, job)
    for order, pieces in groupby(layout.pieces(), lambda piece: piece[0]):
        blocks = (block for _, block in pieces)
        if order == 1:
            reader.read_unigrams(blocks, encoding, unknown_logprob)
        else:
            reader.read_ngrams(order, blocks)
    # An empty last order needs no section, and makes the back-offs below it count.
    if layout.declared.get(len(reader.levels) + 1) == 0:
        reader.read_ngrams(len(reader.levels) + 1, [])
    for n in sorted(layout.declared.keys() | reader.sizes.keys()):
        if (declared := layout.declared.get(n, 0)) != (found := reader.sizes.get(n, 0)):
            reader.warn(f"its header counts {declared} {n}-grams, but it has {found}")
    if reader.clamped:
        reader.warn(f"{reader.clamped} log-probabilities just above 0 were taken as 0")
    job.memory.hold_vocabulary(0, 0)
    levels = [*reader.levels[:-1], reader.levels[-1].with_columns(backoffs=None)]
    return Table(
        reader.spellings,
        import_tokenizer(recorded, tokenizer, reader.spellings, name),
        levels,
        smoothing=Smoothing(name="arpa"),
        start_logprobs=set_start_aside(levels),
    )


class ArpaReader:
    """Builds a table's levels from the sections of an ARPA file, one order at a time."""

    def __init__(self, name: str, first_line: int, job: Job) -> None:
        self._name, self._line, self._job = name, first_line, job
        # The words as the file spells them, and their final ids.
        self._words = WordCollector()
        self._new_ids: U32 | None = None
        self.spellings = Spellings.of([])
        self.levels: list[Level] = []
        self.sizes: dict[int, int] = {}
        self.clamped = 0

    def warn(self, message: str) -> None:
        warn(f"{self._name}: {message}", ArpaWarning)

    def _error(self, line: int, problem: str) -> ModelFileError:
        return ModelFileError(f"{self._name}, line {line}: {problem}")

    def _parse(self, order: int, block: memoryview) -> Lines:
        parser = LineParser(self._words, block)
        parser.parse_arpa(order)
        ids, numbers = parser.results()
        fault = None
        if parser.position < len(block):
            fault = parser.lines, _what_is_wrong(_line(block, parser.lines), order)
        if self._new_ids is not None and len(ids):
            if ids.max() == MISSING:
                row, column = divmod(int(ids.argmax()), order)
                # As bytes, since a string also splits at spaces that the parser keeps in words.
                fields = _line(block, numbers["line"][row]).encode().split()
                word = fields[1 + column].decode()
                fault = int(numbers["line"][row]), f"{word!r} has no unigram; add one for it"
            written, ids = ids, np.empty_like(ids)
            gather(self._new_ids, written, ids)
        with np.errstate(over="ignore"):
            logprobs, backoffs = (numbers[key].astype(np.float32) for key in ("first", "second"))
        lines = numbers["line"].copy()
        return Lines(ids, logprobs, backoffs, lines, parser.lines, fault)

    def _section(
        self, order: int, runs: Iterable[Lines]
    ) -> tuple[list[U32], F32, F32, LineNumbers]:
        """Return the ids in chunks, the log-probabilities, the back-offs and the line numbers."""
        ids, logprobs, backoffs = (
            GrowingColumn(dtype, self._job.memory) for dtype in ("u4", "f4", "f4")
        )
        lines: LineNumbers = []
        for run in runs:
            if run.fault:
                raise self._error(self._line + run.fault[0], run.fault[1])
            if run.logprobs.max(initial=0) > 0:
                if (highest := run.logprobs.max()) > ROUNDING_NOISE:
                    line = self._line + int(run.numbers[run.logprobs.argmax()])
                    raise self._error(line, f"{highest:g} is above 0, so it is no log-probability")
                self.clamped += int(np.count_nonzero(run.logprobs > 0))
                run.logprobs[run.logprobs > 0] = 0
            ids.append(run.ids)
            logprobs.append(run.logprobs)
            backoffs.append(run.backoffs)
            has_gaps = run.numbers[-1:].sum() >= len(run.numbers)
            lines.append((self._line, run.numbers if has_gaps else len(run.numbers)))
            self._job.memory.hold_vocabulary(len(self._words), self._words.text_bytes)
            self._line += run.line_count
            self._job.report("reading lines", self._line, None)
        self._line += 1
        self.sizes[order] = len(logprobs)
        chunks = [piece.reshape(-1, order) for piece in ids.pieces()]
        first, second = self._job.map(GrowingColumn.whole, [logprobs, backoffs])
        return chunks, first, second, lines

    def _refuse_conflict(self, differs: AnyArray, lines: LineNumbers) -> None:
        if differs.any():
            raise self._error(
                _line_of(int(differs.argmax()), lines),
                "this n-gram is listed twice with different values; remove one of them",
            )

    def _pass_over_copied_end(
        self, listed: AnyArray, logprobs: F32, backoffs: F32, lines: LineNumbers
    ) -> None:
        """A popular recipe adds `</s>` by copying the `<s>` line, also where the file has one."""
        starts, ends = np.flatnonzero(listed == BOS), np.flatnonzero(listed == EOS)
        if not len(starts):
            return
        is_copy = (logprobs[ends] == logprobs[starts[0]]) & (backoffs[ends] == backoffs[starts[0]])
        copies, real = ends[is_copy], ends[~is_copy]
        if len(copies) and len(real):
            line = _line_of(int(copies[0]), lines)
            self.warn(f"</s> is listed twice; line {line} is a copy of <s>, and was passed over")
            logprobs[copies], backoffs[copies] = logprobs[real[0]], backoffs[real[0]]

    def read_unigrams(self, blocks: Iterable[memoryview], encoding: str, floor: float) -> None:
        runs = (self._parse(1, block) for block in blocks)
        chunks, logprobs, backoffs, lines = self._section(1, runs)
        self._words.close(MISSING)
        listed = np.concatenate([np.zeros(0, np.uint32), *(chunk[:, 0] for chunk in chunks)])
        if not len(listed):
            raise ModelFileError(f"{self._name} has no unigrams")
        written = Spellings.collected(self._words)
        try:
            written.text.tobytes().decode()
        except UnicodeDecodeError as error:
            word = written.offsets.searchsorted(error.start, "right") - 1
            line = _line_of(int(np.argmax(listed == word)), lines)
            raise wrong_encoding(f"{self._name}, line {line}", encoding) from None

        meant = as_meant(written, listed[listed < len(MARKERS)].tolist())
        words = self._words if meant is written else WordCollector()
        ids = np.arange(len(words)) if meant is written else meant.ids_in(words)
        listed = ids[listed]
        self._pass_over_copied_end(listed, logprobs, backoffs, lines)
        values = np.array([np.full(len(words), np.nan), np.zeros(len(words))], np.float32)
        values[:, listed] = logprobs, backoffs
        self._refuse_conflict((values[:, listed] != [logprobs, backoffs]).any(0), lines)
        values[0, UNK] = floor if np.isnan(values[0, UNK]) else values[0, UNK]
        self.spellings, new_ids, unigrams = ranked_unigrams(words, values, self._name)
        self._new_ids = new_ids[ids]
        self.levels.append(unigrams)

    def read_ngrams(self, order: int, blocks: Iterable[memoryview]) -> None:
        if len(self.levels) < order - 1:
            self.read_ngrams(order - 1, [])
            self._line -= 1
        job = self._job
        runs = job.stream(lambda block: self._parse(order, block), blocks)
        chunks, logprobs, backoffs, lines = self._section(order, runs)
        arrangement = arrange(self.levels, chunks, job)
        columns = {}
        for name, values in ("logprobs", logprobs), ("backoffs", backoffs):
            if not values.any():
                columns[name] = np.zeros(len(arrangement.level), np.float32)
                continue
            columns[name] = arrangement.combined(values, np.maximum)
            if arrangement.runs is not None:
                self._refuse_conflict(values != columns[name][arrangement.rows()], lines)
        self.levels.append(arrangement.level.with_columns(**columns))


def _line_of(entry: int, lines: LineNumbers) -> int:
    for start, run in lines:
        numbers = range(run) if isinstance(run, int) else run
        if entry < len(numbers):
            return start + int(numbers[entry])
        entry -= len(numbers)
    raise IndexError(entry)


def _line(block: memoryview, number: int) -> str:
    return bytes(block).split(b"\n")[number].decode(errors="replace")


def _what_is_wrong(line: str, order: int) -> str:
    fields = line.split(maxsplit=order + 2) or [line]
    numbers = [fields[0], *fields[order + 1 :]]
    if any("nan" in number.lower() for number in numbers):
        return "NaN is no log-probability or back-off; build the model again"
    if any(re.fullmatch(r"[-+]?\d*,\d+\S*", number) for number in numbers):
        return "a number has a decimal comma; write the file again with LC_NUMERIC=C"
    return (
        f"expected a log-probability, {order} word{'s' * (order > 1)} and perhaps a back-off, "
        f"but found {line[:80]!r}; is the file cut short or mangled?"
    )
