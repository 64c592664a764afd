"""The two types of binary that are hash tables. They hold an n-gram's key, and not its words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from _ngram_core.formats.kenlm.bigram_solver import BigramSolver
from _ngram_core.formats.kenlm.binary_file import BinaryFile
from _ngram_core.formats.kenlm.bucket_loops import occupied
from _ngram_core.formats.kenlm.header import REST_COSTS, Header, require_version
from _ngram_core.formats.kenlm.join import Found, join
from _ngram_core.formats.kenlm.keys import KeyedLevel
from _ngram_core.formats.kenlm.layout import Unigrams, sorted_level
from _ngram_core.formats.kenlm.open_keys import OpenKeys
from _ngram_core.formats.kenlm.rivals import rightful_owners
from _ngram_core.runtime.arrays import U32, U64, AnyArray
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.memory_budget import GrowingColumn
from _ngram_core.runtime.words import MISSING
from _ngram_core.table.columns import computed, taken
from _ngram_core.table.table import Level

VOCABULARY_VERSION = 0
KEY_BYTES = 8
BUCKETS_PER_TASK = 1 << 17
BIGRAMS_PER_TASK = 1 << 13


@dataclass(frozen=True)
class HashTable:
    offset: int
    buckets: int
    bucket_bytes: int

    @property
    def end(self) -> int:
        return self.offset + self.buckets * self.bucket_bytes


class ProbingLayout:
    def __init__(self, file: BinaryFile, header: Header) -> None:
        self._file, self._header = file, header
        # Below the top order, a third float is a rest cost, which scoring does not use.
        self._floats = 3 if header.type == REST_COSTS else 2
        self._vocabulary = self._table(header.size + 8, 1, 1)
        self.end = self._vocabulary.end + 4 * self._floats * (header.counts[0] + 1)
        self._tables: list[HashTable] = []
        for n in range(2, header.order + 1):
            self._tables.append(self._table(self.end, n, self._floats if n < header.order else 1))
            self.end = self._tables[-1].end

    def _table(self, offset: int, n: int, numbers: int) -> HashTable:
        count = self._header.counts[n - 1]
        buckets = max(count + 1, int(np.float32(self._header.multiplier) * np.float32(count)))
        return HashTable(offset, buckets, KEY_BYTES + 4 * numbers)

    def _entries(self, table: HashTable, what: str, job: Job) -> list[AnyArray]:
        """Return a table's keys, and as each one's value the bits of its first two numbers."""

        def read(span: slice) -> tuple[U64, U64]:
            offset, size = table.offset + span.start * table.bucket_bytes, span.stop - span.start
            buckets = self._file.read(offset, np.uint8, size * table.bucket_bytes).reshape(size, -1)
            if (entries := occupied(buckets, span.start, table.buckets)) is None:
                raise self._file.damaged(f"one of its {what} is in the wrong bucket")
            return entries

        spans = slices(table.buckets, BUCKETS_PER_TASK)
        return _joined(job.stream(read, spans), [np.uint64, np.uint64], job)

    def _word_hashes(self) -> U64:
        version, size = self._file.read(self._header.size, np.uint32, 2).tolist()
        require_version(self._file, "vocabulary", version, VOCABULARY_VERSION)
        keys, ids = self._entries(self._vocabulary, "words", Job())
        is_sound = size == len(ids) + 1 <= self._header.counts[0] + 1
        if not is_sound or (np.sort(ids) != np.arange(1, size, dtype=np.uint64)).any():
            raise self._file.damaged("its words do not have an id each")
        hashes = np.zeros(size, np.uint64)
        hashes[ids] = keys
        return hashes

    def unigrams(self) -> Unigrams:
        hashes = self._word_hashes()
        numbers = self._file.read(self._vocabulary.end, np.float32, len(hashes) * self._floats)
        logprobs, backoffs = numbers.reshape(-1, self._floats).T[:2]
        # Of a word that is there twice, a search finds the first.
        return Unigrams(hashes, 0 - abs(logprobs), backoffs, np.ones(len(hashes), bool))

    def levels(self, unigrams: Level, new_ids: U32, job: Job) -> Iterator[Level]:
        # A marker that the file lacks gets an id that is in no key.
        kenlm_ids = np.full(len(unigrams), len(new_ids), np.uint64)
        words, firsts = np.unique(new_ids, return_index=True)
        kenlm_ids[words] = firsts
        below = KeyedLevel.of_words(unigrams, kenlm_ids)
        solver = BigramSolver(firsts, len(new_ids))
        for n in range(2, self._header.order + 1):
            columns = self._explain(n, below, solver, new_ids, job)
            level = _level(below.level, columns, n < self._header.order, job)
            if owners := rightful_owners(below, level, job):
                level = _with_owners(below.level, level, owners, job)
            if n > 2:
                yield _without_flags(below.level, job)
            if n < self._header.order:
                below = below.extended(level, job)
        yield _without_flags(level, job)

    def _explain(
        self, n: int, below: KeyedLevel, solver: BigramSolver, new_ids: U32, job: Job
    ) -> list[AnyArray]:
        """Return the context, the suffix and the value of each of an order's keys."""
        keys = OpenKeys(self._entries(self._tables[n - 2], f"{n}-grams", job), job)
        count, declared = len(keys), self._header.counts[n - 1]
        # KenLM adds the suffixes that its ARPA file lacked, and does not count them.
        if count < declared or (n == self._header.order and count > declared):
            raise self._file.damaged(
                f"its header counts {declared:,} {n}-grams, but it has {count:,}"
            )

        def report(done: int) -> None:
            job.report(f"recovering the {n}-grams", done, count)

        if n == 2:
            found = _bigrams(solver, keys, new_ids, job, report)
        else:
            found = join(below, keys, job, lambda: report(count - len(keys)))
        columns = _joined(found, [np.uint32, np.uint32, np.uint64], job)
        if unexplained := count - keys.repeats - len(columns[0]):
            raise self._file.damaged(f"no words fit the hashes of {unexplained:,} of its {n}-grams")
        self._file.warn_of_repeats(keys.repeats, n)
        report(count)
        return columns


def _joined(pieces: Iterable[Sequence[AnyArray]], dtypes: list[type], job: Job) -> list[AnyArray]:
    columns = [GrowingColumn(dtype, job.memory) for dtype in dtypes]
    for piece in pieces:
        for column, values in zip(columns, piece, strict=True):
            column.append(values)
    return job.map(GrowingColumn.whole, columns)


def _bigrams(
    solver: BigramSolver, keys: OpenKeys, new_ids: U32, job: Job, report: Callable[[int], None]
) -> Iterator[Found]:
    def solve(span: slice) -> Found:
        firsts, lasts = solver.solve(keys.keys[span])
        solved = firsts != MISSING
        return (
            taken(new_ids, firsts[solved]),
            taken(new_ids, lasts[solved]),
            keys.values[span][solved],
        )

    keys.drop_repeats()
    spans = [
        slice(window.start + span.start, window.start + span.stop)
        for window in keys.windows
        for span in slices(window.stop - window.start, BIGRAMS_PER_TASK)
    ]
    for span, found in zip(spans, job.stream(solve, spans), strict=True):
        report(span.stop)
        yield found


def _level(below: Level, found: list[AnyArray], has_backoffs: bool, job: Job) -> Level:
    """Sort the contexts, suffixes and values. The list is emptied, so that they can be freed."""
    level, sorting = sorted_level(below, found.pop(0), found.pop(0), job)
    numbers = found.pop().view(np.float32).reshape(-1, 2).T
    names = ["logprobs", "backoffs"] if has_backoffs else ["logprobs"]
    return level.with_columns(**dict(zip(names, map(sorting.sorted, numbers), strict=False)))


def _with_owners(below: Level, level: Level, owners: dict[int, tuple[int, int]], job: Job) -> Level:
    contexts = computed(len(level), np.uint32, level.contexts, job)
    for row, owner in owners.items():
        contexts[row], level.suffixes[row] = owner
    moved, sorting = sorted_level(below, contexts, level.suffixes, job)
    return moved.with_columns(**{name: sorting.sorted(v) for name, v in level.columns.items()})


def _without_flags(level: Level, job: Job) -> Level:
    """The sign of a stored log-probability is a flag, which only the next order's join needs."""
    # Subtracting leaves 0 without a sign, as ARPA files have it.
    logprobs = level.logprobs
    job.map(lambda s: np.subtract(0, abs(logprobs[s]), out=logprobs[s]), slices(len(level)))
    return level
