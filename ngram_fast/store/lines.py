"""Writing and opening sections of self-checking lines (lines.pxd)."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from _ngram_core.store.lines import LineSection, seal
from ngram_fast.job import Job, slices
from ngram_fast.store.container import Container, ContainerWriter, Json

Lines = NDArray[np.uint8]
Rows = NDArray[np.uint32]

LINE_BYTES = 64
PAYLOAD_BYTES = 60
# Small tiers are filled loosely: they cost little space, and the series ends sooner.
SMALL_TIER = 2048
SMALL_TIER_LOAD = 0.4
ONE_THREAD = Job()


def empty_lines(count: int) -> Lines:
    memory = np.zeros((count + 1) * LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % LINE_BYTES
    return memory[start : start + count * LINE_BYTES].reshape(count, LINE_BYTES)


def side_by_side(columns: list[NDArray[np.generic]], lanes: int) -> Lines:
    """Lines that each hold `lanes` items of the first column, then of the next, and so on."""
    lines = empty_lines(math.ceil(len(columns[0]) / lanes))
    offset = 0
    for column in columns:
        padded = np.zeros((len(lines), lanes), column.dtype)
        padded.reshape(-1)[: len(column)] = column
        lines[:, offset : offset + lanes * column.itemsize] = padded.view(np.uint8)
        offset += lanes * column.itemsize
    return lines


def fill_tiers(
    pending: Rows,
    place: Callable[[Rows, NDArray[np.uint8], Lines, int, int], None],
    *,
    lanes: int,
    load: float,
    least_lines: int = 1,
) -> Iterator[Lines]:
    """Yield a hash table's tiers. `place` fills one, and flags the rows that spill."""
    number = first_line = 0
    while len(pending) or not number:
        per_line = lanes * (load if len(pending) > SMALL_TIER else SMALL_TIER_LOAD)
        lines = empty_lines(max(math.ceil(len(pending) / per_line), least_lines))
        spilled = np.zeros(len(pending), bool)
        place(pending, spilled.view(np.uint8), lines, number, first_line)
        pending = pending[np.flatnonzero(spilled)]
        number += 1
        first_line += len(lines)
        yield lines


def _seal(lines: Lines, first: int, salt: int, job: Job) -> None:
    job.run(lambda span: seal(lines[span], first + span.start, salt), slices(len(lines), 1 << 17))


def write_lines(
    writer: ContainerWriter, kind: str, tiers: Iterable[Lines], job: Job = ONE_THREAD
) -> Json:
    salt = writer.next_salt()
    sizes: list[int] = []

    def sealed() -> Iterator[Lines]:
        for lines in tiers:
            _seal(lines, sum(sizes), salt, job)
            sizes.append(len(lines))
            yield lines

    return {"section": writer.add(kind, sealed()), "salt": salt, "tiers": sizes}


def open_lines(container: Container, spec: Json) -> LineSection:
    data = container.unchecked(spec["section"])
    return LineSection(data, spec["salt"], container.name, spec["tiers"])
