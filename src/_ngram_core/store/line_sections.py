"""Writing sections of self-checking lines (lines.pxd)."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.layout import LINE_BYTES, Json
from _ngram_core.store.lines import seal

Lines = NDArray[np.uint8]
Rows = NDArray[np.uint32]

# Small tiers are filled loosely: they cost little space, and the series ends sooner.
SMALL_TIER = 2048
SMALL_TIER_LOAD = 0.4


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


def tier_lines(entries: int, lanes: int, load: float) -> int:
    return max(
        math.ceil(entries / (lanes * (load if entries > SMALL_TIER else SMALL_TIER_LOAD))), 1
    )


def fill_tiers(
    pending: Rows,
    place: Callable[[Rows, NDArray[np.uint8], Lines, int, int], None],
    *,
    lanes: int,
    load: float,
) -> Iterator[Lines]:
    """Yield a hash table's tiers. `place` fills one, and flags the rows that spill."""
    number = first_line = 0
    while len(pending) or not number:
        lines = empty_lines(tier_lines(len(pending), lanes, load))
        spilled = np.zeros(len(pending), bool)
        place(pending, spilled.view(np.uint8), lines, number, first_line)
        pending = pending[np.flatnonzero(spilled)]
        number += 1
        first_line += len(lines)
        yield lines


def write_lines(writer: ContainerWriter, kind: str, tiers: Iterable[Lines]) -> Json:
    salt = writer.next_salt()
    sizes: list[int] = []

    def sealed() -> Iterator[Lines]:
        for lines in tiers:
            seal(lines, sum(sizes), salt)
            sizes.append(len(lines))
            yield lines

    return {"section": writer.add(kind, sealed()), "salt": salt, "tiers": sizes}
