"""Placing one order's n-grams in the index's hash table, which is written from front to back."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from _ngram_core.runtime.arrays import U8, U32, U64, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.runtime.words import MISSING
from _ngram_core.store.bucket_sections import buckets_needed, empty_buckets
from _ngram_core.store.buckets import seal
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.header import BUCKET_BYTES, BucketsRecord
from _ngram_core.store.index_builder import HashTableBuilder, ngram_hashes
from _ngram_core.table.columns import computed, taken
from _ngram_core.table.routing import MOST_WINDOWS, Routing
from _ngram_core.table.table import Level

# N-grams offered to a bucket, as a share of its capacity. Higher is smaller, but overflows more.
LOAD = 0.85
MAX_KEY = 2**32 - 1
# A window of so many buckets is filled within the processor's cache.
WINDOW_BUCKETS = 1 << 15


@dataclass(frozen=True)
class Placed:
    """What the next order needs to know about its contexts."""

    hashes: U64
    slots: U32
    slot_count: int

    @classmethod
    def of_words(cls, words: U32) -> "Placed":
        return cls(ngram_hashes(np.zeros(len(words), np.uint64), words), words, len(words))


def level_hashes(level: Level, context_hashes: U64, job: Job) -> U64:
    def hashes(span: slice) -> U64:
        return ngram_hashes(taken(context_hashes, level.contexts(span)), level.words[span])

    return computed(len(level), np.uint64, hashes, job)


@dataclass(frozen=True)
class Waiting:
    """The n-grams that no table has taken yet: at first a level's rows, then copies of a few."""

    context: Placed
    contexts: Callable[[slice], U32]
    rows: Callable[[slice], U32]
    words: U32
    # Rare n-grams are placed last, so that they are the ones that overflow.
    counts: AnyArray | None
    fields: list[AnyArray]

    def rare(self, span: slice) -> U8:
        if self.counts is None:
            return np.ones(span.stop - span.start, np.uint8)
        return (self.counts[span] <= 1).view(np.uint8)

    def copy(self, span: slice, chosen: AnyArray) -> list[AnyArray]:
        contexts, rows = self.contexts(span)[chosen], self.rows(span)[chosen]
        context: list[AnyArray] = [self.context.hashes[contexts], self.context.slots[contexts]]
        counts = 2 - self.rare(span)[chosen]
        return [*context, rows, counts, *(c[span][chosen] for c in (self.words, *self.fields))]

    def of_copies(self, columns: list[AnyArray]) -> "Waiting":
        hashes, slots, rows, counts, words, *fields = columns
        context = Placed(hashes, slots, self.context.slot_count)
        return Waiting(context, _numbers, rows.__getitem__, words, counts, fields)


def _numbers(span: slice) -> U32:
    return np.arange(span.start, span.stop, dtype=np.uint32)


@dataclass
class Placement:
    """Writes one order's main table and its overflow tables."""

    capacity: int
    vocabulary_size: int
    # Whether to note where each n-gram goes, for longer n-grams' keys or for suffix links.
    keeps_slots: bool
    job: Job

    def write(
        self, writer: ContainerWriter, level: Level, fields: list[AnyArray], context: Placed
    ) -> tuple[BucketsRecord, Placed]:
        salt, sizes = writer.next_salt(), list[int]()
        slots = np.empty(len(level) if self.keeps_slots else 0, np.uint32)
        least = self._least_buckets(context.slot_count) if len(level) else 1

        def buckets() -> Iterator[U8]:
            counts = level.columns.get("counts")
            waiting: Waiting | None
            waiting = Waiting(context, level.contexts, _numbers, level.words, counts, fields)
            while waiting:
                sizes.append(max(buckets_needed(len(waiting.words), self.capacity, LOAD), least))
                waiting = yield from self._table(waiting, sizes, salt, slots)

        section = writer.add("n-grams", buckets())
        record = BucketsRecord(section=section, salt=salt, table_sizes=sizes)
        hashes = context.hashes
        if self.keeps_slots:
            hashes = level_hashes(level, hashes, self.job)
        return record, Placed(hashes, slots, self.capacity * sum(sizes))

    def _least_buckets(self, context_slots: int) -> int:
        """A key holds the bits of the word that its bucket does not imply, and must fit 32 bits."""
        bits = 0
        while (((self.vocabulary_size - 1) >> bits) + 1) * context_slots > MAX_KEY:
            bits += 1
        return 1 << bits

    def _table(
        self, waiting: Waiting, sizes: list[int], salt: int, slots: U32
    ) -> Generator[U8, None, Waiting | None]:
        """Yield the buckets of the last of `sizes`, and return what overflows from them."""
        job, context, first_bucket = self.job, waiting.context, sum(sizes[:-1])
        # On disk, each window that is being filled holds some pages, so there are fewer.
        wanted = (
            job.memory.window // (2 * BUCKET_BYTES) if job.memory.has_spilled else WINDOW_BUCKETS
        )
        shift = (max(wanted, -(-sizes[-1] // (MOST_WINDOWS // 2))) - 1).bit_length()
        builder = HashTableBuilder(
            number=len(sizes) - 1,
            first_bucket=first_bucket,
            buckets=sizes[-1],
            shift=shift,
            capacity=self.capacity,
            context_slot_count=context.slot_count,
        )

        def windows_of(span: slice) -> U8:
            hashes = taken(context.hashes, waiting.contexts(span))
            return builder.windows(hashes, waiting.words[span], waiting.rare(span))

        def entries(span: slice) -> list[AnyArray]:
            contexts = waiting.contexts(span)
            known = taken(context.hashes, contexts), taken(context.slots, contexts)
            return [*builder.aim(*known, waiting.words[span]), *(f[span] for f in waiting.fields)]

        routing = Routing(slices(len(waiting.words)), windows_of, job)
        sent = routing.send(entries, [np.uint32, np.uint32, *(f.dtype for f in waiting.fields)])

        def fill(span: slice) -> U8:
            window, buckets = span.start >> shift, empty_buckets(span.stop - span.start)
            rows = slice(routing.windows[2 * window].start, routing.windows[2 * window + 1].stop)
            builder.place(window, buckets, *(column[rows] for column in sent))
            seal(buckets, first_bucket + span.start, salt)
            return buckets

        yield from job.stream(fill, slices(sizes[-1], 1 << shift))
        del sent[1:]

        def overflowed(span: slice) -> list[AnyArray]:
            found = np.empty(span.stop - span.start, np.uint32)
            routing.bring_back(sent[0], span, found)
            if self.keeps_slots:
                slots[span if len(sizes) == 1 else waiting.rows(span)] = found
            return waiting.copy(span, np.flatnonzero(found == MISSING))

        growing: list[GrowingColumn] = []
        for columns in job.stream(overflowed, routing.spans):
            growing = growing or [GrowingColumn(column.dtype, job.memory) for column in columns]
            for own, column in zip(growing, columns, strict=True):
                own.append(column)
        return waiting.of_copies([own.whole() for own in growing]) if any(growing) else None
