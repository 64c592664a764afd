"""Writing sections of self-checking buckets (buckets.pxd)."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from _ngram_core.store.buckets import seal
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.header import BUCKET_BYTES, BucketsRecord

Buckets = NDArray[np.uint8]

# Small tables are filled loosely: they cost little space, and the series ends sooner.
SMALL_TABLE = 2048
SMALL_TABLE_LOAD = 0.4


def empty_buckets(count: int) -> Buckets:
    memory = np.zeros((count + 1) * BUCKET_BYTES, np.uint8)
    start = -memory.ctypes.data % BUCKET_BYTES
    return memory[start : start + count * BUCKET_BYTES].reshape(count, BUCKET_BYTES)


def side_by_side(columns: list[NDArray[np.generic]], capacity: int) -> Buckets:
    """Buckets that each hold `capacity` items of the first column, then of the next, and so on."""
    buckets = empty_buckets(math.ceil(len(columns[0]) / capacity))
    offset = 0
    for column in columns:
        padded = np.zeros((len(buckets), capacity), column.dtype)
        padded.reshape(-1)[: len(column)] = column
        buckets[:, offset : offset + capacity * column.itemsize] = padded.view(np.uint8)
        offset += capacity * column.itemsize
    return buckets


def buckets_needed(entries: int, capacity: int, load: float) -> int:
    load = load if entries > SMALL_TABLE else SMALL_TABLE_LOAD
    return max(math.ceil(entries / (capacity * load)), 1)


def write_buckets(
    writer: ContainerWriter, section_type: str, tables: Iterable[Buckets]
) -> BucketsRecord:
    salt = writer.next_salt()
    sizes: list[int] = []

    def sealed() -> Iterator[Buckets]:
        for buckets in tables:
            seal(buckets, sum(sizes), salt)
            sizes.append(len(buckets))
            yield buckets

    return BucketsRecord(section=writer.add(section_type, sealed()), salt=salt, table_sizes=sizes)
