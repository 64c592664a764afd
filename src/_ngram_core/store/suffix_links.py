"""Writing the index's suffix links, with which query/ngram/suffix_walk.pxd scores long matches."""

import numpy as np

from _ngram_core.runtime.arrays import U32
from _ngram_core.runtime.job import Job, slices
from _ngram_core.store.bucket_sections import side_by_side, write_buckets
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.header import PAYLOAD_BYTES, BucketsRecord, LevelRecord
from _ngram_core.store.placement import Placed
from _ngram_core.table.columns import computed, gathered
from _ngram_core.table.table import Level

# A link is a byte: the number of a hash table, and below it an entry's position in its bucket.
ENTRY_BITS = 4
MOST_TABLES = 16


def are_worth_having(levels: list[Level], job: Job) -> bool:
    """Whether the n-grams still multiply beyond order 4, as those of characters do.

    Then most matches are longer than that. The walk cannot pass over placeholders.
    """
    if len(levels) < 5 or 2 * len(levels[3]) >= max(map(len, levels[4:])):
        return False
    values = [level.logprobs for level in levels if "logprobs" in level.columns]
    pieces = [column[span] for column in values for span in slices(len(column))]
    return not any(job.map(lambda piece: np.isnan(piece).any(), pieces))


def links_to(record: LevelRecord, placed: Placed, job: Job) -> U32 | None:
    """Return the link that leads to each of an order's n-grams, or None if a byte cannot."""
    if len(record.table_sizes) > MOST_TABLES:
        return None
    table_ends = np.cumsum(record.table_sizes)

    def links(span: slice) -> U32:
        buckets, entries = np.divmod(placed.slots[span], record.capacity)
        tables = table_ends.searchsorted(buckets, "right").astype(np.uint32)
        return np.asarray((tables << ENTRY_BITS) + entries)

    return computed(len(placed.slots), np.uint32, links, job)


def write_links(
    writer: ContainerWriter, placed: Placed, suffixes: U32, links_below: U32, job: Job
) -> BucketsRecord:
    """Write, for each of an order's slots, the link to its n-gram's suffix."""
    by_row, by_slot = gathered(links_below, suffixes, job), np.zeros(placed.slot_count, np.uint8)
    for span in slices(len(by_row)):
        by_slot[placed.slots[span]] = by_row[span]
    return write_buckets(writer, "suffix links", [side_by_side([by_slot], PAYLOAD_BYTES)])
