"""The keys of one order that no n-gram explains yet."""

from collections.abc import Callable

import numpy as np

from _ngram_core.formats.kenlm.join_loops import UNCLAIMED, add_to_filter
from _ngram_core.formats.kenlm.key_set import claim
from _ngram_core.runtime.arrays import U8, U64
from _ngram_core.runtime.job import Job, slices
from _ngram_core.table.routing import MOST_WINDOWS, Routing

# About so many keys are matched within the processor's cache.
KEYS_PER_WINDOW = 1 << 15
MATCHING_BYTES_PER_KEY = 32
# A filter has between this many bits for a key and twice as many, if there is room.
FILTER_BITS, LEAST_FILTER_BITS = 16, 6
# A filter of so many words is as quick as any smaller one, and lets fewer wrong keys pass.
SMALL_FILTER = 1 << 15


class OpenKeys:
    """Keys and their values, sorted into windows by their highest bits.

    Claims to them are sorted likewise, so that neither needs to fit in memory.
    """

    def __init__(self, keys_and_values: list[U64], job: Job) -> None:
        keys, values = keys_and_values
        self._job = job
        # On disk, each window that is being filled holds some pages, so there are fewer.
        on_disk = job.memory.window // MATCHING_BYTES_PER_KEY
        size = on_disk if job.memory.has_spilled else KEYS_PER_WINDOW
        self._window_bits = min(len(keys) // size, MOST_WINDOWS - 1).bit_length()
        routing = self._routing(keys, slices(len(keys)))
        self.keys, self.values = routing.send(lambda s: [keys[s], values[s]], [np.uint64] * 2)
        # Where each window's open keys lie. They move to its front as others are claimed.
        self.windows = routing.windows[: 1 << self._window_bits]
        # How many keys were dropped because an earlier bucket has the same one.
        self.repeats = 0

    def __len__(self) -> int:
        return sum(window.stop - window.start for window in self.windows)

    def _routing(self, keys: U64, spans: list[slice]) -> Routing:
        def windows_of(span: slice) -> U8:
            highest_bytes = keys[span].view(np.uint8)[7::8]
            return highest_bytes >> np.uint8(8 - self._window_bits)

        return Routing(spans, windows_of, self._job)

    def filter(self) -> U64:
        """Return a Bloom filter, which lets every open key pass and few others."""
        wanted = min(len(self) * FILTER_BITS // 64, self._job.memory.window // 16)
        words = max(wanted, len(self) * LEAST_FILTER_BITS // 64, SMALL_FILTER)
        key_filter = np.zeros(1 << (words - 1).bit_length(), np.uint64)
        # The highest bits also choose the word, so no two windows write to the same one.
        self._job.map(lambda window: add_to_filter(key_filter, self.keys[window]), self.windows)
        return key_filter

    def claim(self, claims: U64, spans: list[slice]) -> Callable[[slice], U64]:
        """Close the keys that are claimed, each for the first claim to it.

        Return a function that gives the value, or UNCLAIMED, for the claims of one of the spans.
        """
        routing = self._routing(claims, spans)
        (sent,) = routing.send(lambda span: [claims[span]], [np.uint64])

        def match(number: int) -> int:
            own, theirs = self.windows[number], routing.windows[number]
            left, repeats = claim(self.keys[own], self.values[own], sent[theirs], UNCLAIMED)
            self.windows[number] = slice(own.start, own.start + left)
            return repeats

        self.repeats += sum(self._job.map(match, list(range(len(self.windows)))))

        def values(span: slice) -> U64:
            answers = np.empty(span.stop - span.start, np.uint64)
            routing.bring_back(sent, span, answers)
            return answers

        return values

    def drop_repeats(self) -> None:
        self.claim(np.zeros(0, np.uint64), [])
