"""Placing one order's n-grams in the index's hash table, which is written from front to back."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass

import numpy as np

from _ngram_core.runtime.arrays import U8, U32, U64, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.runtime.words import MISSING
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.index_builder import TierBuilder, ngram_hashes
from _ngram_core.store.layout import LINE_BYTES, Json
from _ngram_core.store.line_sections import empty_lines, tier_lines
from _ngram_core.store.lines import seal
from _ngram_core.table.columns import computed, taken
from _ngram_core.table.routing import MOST_WINDOWS, Routing
from _ngram_core.table.table import Level

# N-grams offered to a line, over its lanes. Higher is smaller, but spills more.
LOAD = 0.85
MAX_KEY = 2**32 - 1
# A window of so many lines is filled within the processor's cache.
WINDOW_LINES = 1 << 15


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
    """The n-grams that no tier has taken yet: at first a level's rows, then copies of a few."""

    context: Placed
    contexts: Callable[[slice], U32]
    rows: Callable[[slice], U32]
    words: U32
    # Rare n-grams are placed last, so that they are the ones that spill.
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
    lanes: int
    vocabulary_size: int
    # Whether longer n-grams follow, which need these ones' slots.
    has_next: bool
    job: Job

    def write(
        self, writer: ContainerWriter, level: Level, fields: list[AnyArray], context: Placed
    ) -> tuple[Json, Placed]:
        salt, sizes = writer.next_salt(), list[int]()
        slots = np.empty(len(level) if self.has_next else 0, np.uint32)
        least = self._least_lines(context.slot_count) if len(level) else 1

        def lines() -> Iterator[U8]:
            counts = level.columns.get("counts")
            waiting: Waiting | None
            waiting = Waiting(context, level.contexts, _numbers, level.words, counts, fields)
            while waiting:
                sizes.append(max(tier_lines(len(waiting.words), self.lanes, LOAD), least))
                waiting = yield from self._tier(waiting, sizes, salt, slots)

        spec = {"section": writer.add("n-grams", lines()), "salt": salt, "tiers": sizes}
        hashes = level_hashes(level, context.hashes, self.job) if self.has_next else context.hashes
        return spec, Placed(hashes, slots, self.lanes * sum(sizes))

    def _least_lines(self, context_slots: int) -> int:
        """A key holds the bits of the word that its line does not imply, and must fit 32 bits."""
        bits = 0
        while (((self.vocabulary_size - 1) >> bits) + 1) * context_slots > MAX_KEY:
            bits += 1
        return 1 << bits

    def _tier(
        self, waiting: Waiting, sizes: list[int], salt: int, slots: U32
    ) -> Generator[U8, None, Waiting | None]:
        """Yield the lines of the last of `sizes`, and return what spills from them."""
        job, context, first_line = self.job, waiting.context, sum(sizes[:-1])
        # On disk, each window that is being filled holds some pages, so there are fewer.
        wanted = job.memory.window // (2 * LINE_BYTES) if job.memory.has_spilled else WINDOW_LINES
        shift = (max(wanted, -(-sizes[-1] // (MOST_WINDOWS // 2))) - 1).bit_length()
        builder = TierBuilder(
            number=len(sizes) - 1,
            first_line=first_line,
            lines=sizes[-1],
            shift=shift,
            lanes=self.lanes,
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
            window, lines = span.start >> shift, empty_lines(span.stop - span.start)
            rows = slice(routing.windows[2 * window].start, routing.windows[2 * window + 1].stop)
            builder.place(window, lines, *(column[rows] for column in sent))
            seal(lines, first_line + span.start, salt)
            return lines

        yield from job.stream(fill, slices(sizes[-1], 1 << shift))
        del sent[1:]

        def spilled(span: slice) -> list[AnyArray]:
            found = np.empty(span.stop - span.start, np.uint32)
            routing.bring_back(sent[0], span, found)
            if self.has_next:
                slots[span if len(sizes) == 1 else waiting.rows(span)] = found
            return waiting.copy(span, np.flatnonzero(found == MISSING))

        piles: list[GrowingColumn] = []
        for columns in job.stream(spilled, routing.spans):
            piles = piles or [GrowingColumn(column.dtype, job.memory) for column in columns]
            for pile, column in zip(piles, columns, strict=True):
                pile.append(column)
        return waiting.of_copies([pile.whole() for pile in piles]) if any(piles) else None
