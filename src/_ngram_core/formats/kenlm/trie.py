"""The four types of trie.

A child adds a word on the left. So an order of the trie is a `Level` of n-grams read backwards:
that level's contexts are their suffixes, and its suffixes are their contexts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from _ngram_core.formats.kenlm.binary_file import BinaryFile
from _ngram_core.formats.kenlm.bit_fields import unpack
from _ngram_core.formats.kenlm.header import (
    QUANTISED_SHORT_TRIE,
    QUANTISED_TRIE,
    SHORT_TRIE,
    Header,
    aligned,
    require_version,
)
from _ngram_core.formats.kenlm.layout import Unigrams, sorted_level
from _ngram_core.runtime.arrays import F32, U32, AnyArray
from _ngram_core.runtime.errors import ModelFileError
from _ngram_core.runtime.job import Job, slices
from _ngram_core.runtime.words import MISSING, UNK
from _ngram_core.table.assembly import linked
from _ngram_core.table.columns import computed, gathered, taken
from _ngram_core.table.row_loops import context_rows
from _ngram_core.table.sorting import Sorting
from _ngram_core.table.table import Level

UNIGRAM = np.dtype([("logprob", "<f4"), ("backoff", "<f4"), ("first_child", "<u8")])
QUANTISER_VERSION, POINTERS_VERSION = 2, 0
MOST_CODE_BITS = 25
# Every order's records are followed by so many bytes, so that a field can be read as a uint64.
PADDING = 8
RECORDS_PER_TASK = 1 << 17


@dataclass(frozen=True)
class Records:
    """One order's records. A last one follows them, which only ends the children."""

    offset: int
    count: int
    # The bits of each field, in the order in which they are stored.
    widths: dict[str, int]
    # The offsets of a quantised trie's codebooks, by column.
    codebooks: dict[str, int]
    # With short pointers, the offset and the length of the table that gives their high bits.
    high_bits: tuple[int, int] | None

    @property
    def bits(self) -> int:
        return sum(self.widths.values())

    @property
    def end(self) -> int:
        return self.offset + ((self.count + 1) * self.bits + 7) // 8 + PADDING

    def unpack(self, file: BinaryFile, span: slice) -> dict[str, U32]:
        count, (first_byte, first_bit) = span.stop - span.start, divmod(span.start * self.bits, 8)
        size = (first_bit + count * self.bits) // 8 + PADDING
        data = file.read(self.offset + first_byte, np.uint8, size)
        fields = zip(
            self.widths.items(), accumulate([first_bit, *self.widths.values()]), strict=False
        )
        return {name: unpack(data, at, self.bits, width, count) for (name, width), at in fields}


class TrieLayout:
    def __init__(self, file: BinaryFile, header: Header) -> None:
        self._file, self._header = file, header
        # The parts are laid out in turn, and this is where the next one starts.
        self.end = header.size + 8 + 8 * header.counts[0]
        is_quantised = header.type in (QUANTISED_TRIE, QUANTISED_SHORT_TRIE)
        widths = self._code_widths() if is_quantised else {"logprobs": 31, "backoffs": 32}
        all_widths = [widths] * (header.order - 2) + [{"logprobs": widths["logprobs"]}]
        codebooks = [self._codebooks(own) if is_quantised else {} for own in all_widths]
        self._unigrams_offset = self._take((header.counts[0] + 2) * UNIGRAM.itemsize)
        self._orders: list[Records] = []
        for n, (own, books) in enumerate(zip(all_widths, codebooks, strict=True), 2):
            self._orders.append(self._records(n, own, books))
            self.end = self._orders[-1].end

    def _take(self, size: int) -> int:
        self.end += size
        return self.end - size

    def _code_widths(self) -> dict[str, int]:
        version, logprob, backoff = self._file.read(self._take(8), np.uint8, 3).tolist()
        require_version(self._file, "quantiser", version, QUANTISER_VERSION)
        if not (0 < logprob <= MOST_CODE_BITS and 0 < backoff <= MOST_CODE_BITS):
            raise self._file.damaged(f"it is quantised to {logprob} and {backoff} bits")
        if backoff == 1:
            raise ModelFileError(
                f"{self._file.name} was built with -b 1, which leaves no code for any back-off "
                "but 0, so KenLM scores it wrongly; load the ARPA file, or build it with more bits"
            )
        return {"backoffs": backoff, "logprobs": logprob}

    def _codebooks(self, widths: dict[str, int]) -> dict[str, int]:
        names = [name for name in ("logprobs", "backoffs") if name in widths]
        return {name: self._take(4 << widths[name]) for name in names}

    def _records(self, n: int, value_widths: dict[str, int], codebooks: dict[str, int]) -> Records:
        counts, high_bits = self._header.counts, None
        widths = {"words": counts[0].bit_length(), **value_widths}
        if n < len(counts):
            widths["children"] = counts[n].bit_length()
            if self._header.type in (SHORT_TRIE, QUANTISED_SHORT_TRIE):
                version, most = self._file.read(self.end, np.uint8, 2).tolist()
                require_version(self._file, "short pointers", version, POINTERS_VERSION)
                widths["children"] -= _high_bit_count(counts[n - 1], counts[n], most)
                length = (counts[n] >> widths["children"]) + 1
                high_bits = aligned(self._take(8 * (length + 1) + 7)) + 8, length
        return Records(self.end, counts[n - 1], widths, codebooks, high_bits)

    def _unigram_records(self) -> AnyArray:
        return self._file.read(self._unigrams_offset, UNIGRAM, self._header.counts[0] + 1)

    def unigrams(self) -> Unigrams:
        # The number of hashes comes before them, and gives way to that of <unk>.
        table = self._file.read(self._header.size, np.uint64, self._header.counts[0] + 1)
        if (size := int(table[0]) + 1) > self._header.counts[0]:
            raise self._file.damaged("it has more words than unigrams")
        # A second spelling of <unk> leaves room for one hash unused.
        if table[size:-1].any() or (table[1 : size - 1] > table[2:size]).any():
            raise self._file.damaged("the hashes of its words are out of order")
        table[0], records = 0, self._unigram_records()
        has_children = np.diff(records["first_child"]) != 0
        return Unigrams(
            table[:size], records["logprob"][:size], records["backoff"][:size], has_children[:size]
        )

    def levels(self, unigrams: Level, new_ids: U32, job: Job) -> Iterator[Level]:
        counts = self._header.counts
        below, backwards = unigrams, Level.of_words(len(new_ids))
        pointers = self._unigram_records()["first_child"][: len(new_ids) + 1]
        children = np.minimum(pointers, MISSING).astype(np.uint32)
        # Our row for each record of the order below.
        rows = new_ids
        for n, records in enumerate(self._orders, 2):
            job.report("reading the trie", sum(counts[: n - 1]), sum(counts))
            columns = self._read(records, job)
            self._check_pointers(n, children, records.count, job)
            if len(repeats := self._repeats(n, children, columns["words"], len(new_ids), job)):
                _drop(repeats, children, columns)
                self._file.warn_of_repeats(len(repeats), n)
            backwards = linked(backwards, children, columns.pop("words"), job)
            below, sorting = self._forwards(n, backwards, below, rows, job)
            if n < len(counts):
                children, rows = columns.pop("children"), sorting.ranks()
            values = {name: sorting.sorted(columns.pop(name)) for name in list(columns)}
            yield below.with_columns(**values)
            del sorting
        job.report("reading the trie", sum(counts), sum(counts))

    def _forwards(
        self, n: int, backwards: Level, below: Level, rows: U32, job: Job
    ) -> tuple[Level, Sorting]:
        """Sort an order's records as our table has them."""
        contexts = gathered(rows, backwards.suffixes, job)
        if any(contexts[span].max() == MISSING for span in slices(len(contexts))):
            raise self._file.damaged(f"a {n}-gram's context is missing")
        suffixes = computed(
            len(backwards), np.uint32, lambda span: taken(rows, backwards.contexts(span)), job
        )
        level, sorting = sorted_level(below, contexts, suffixes, job)
        if sorting.has_repeats:
            raise self._file.damaged(f"two spellings of a word have the same {n}-gram")
        return level, sorting

    def _read(self, records: Records, job: Job) -> dict[str, AnyArray]:
        """Return a column for each field. Only that of the children includes the last record."""
        decoders = self._decoders(records)
        columns: dict[str, AnyArray] = {
            name: np.empty(records.count + 1, np.float32 if name in decoders else np.uint32)
            for name in records.widths
        }
        high_bits = self._high_bits(records)

        def read(span: slice) -> None:
            for name, field in records.unpack(self._file, span).items():
                columns[name][span] = decoders[name](field) if name in decoders else field
            if high_bits is not None:
                high = context_rows(high_bits, span.start, span.stop)
                columns["children"][span] |= high << np.uint32(records.widths["children"])

        job.map(read, slices(records.count + 1, RECORDS_PER_TASK))
        return {
            name: column[: None if name == "children" else -1] for name, column in columns.items()
        }

    def _decoders(self, records: Records) -> dict[str, Callable[[U32], F32]]:
        if not records.codebooks:
            return {
                "logprobs": lambda bits: 0 - bits.view(np.float32),
                "backoffs": lambda bits: bits.view(np.float32),
            }
        return {
            name: partial(taken, self._file.read(offset, np.float32, 1 << records.widths[name]))
            for name, offset in records.codebooks.items()
        }

    def _high_bits(self, records: Records) -> U32 | None:
        """Return the first record that has each value of the high bits, and then their end."""
        if records.high_bits is None:
            return None
        firsts = self._file.read(records.high_bits[0], np.uint64, records.high_bits[1])
        if firsts[0] or firsts[-1] > records.count or (firsts[1:] < firsts[:-1]).any():
            raise self._file.damaged("a table of its pointers is out of order")
        return np.append(firsts.astype(np.uint32), np.uint32(records.count + 1))

    def _check_pointers(self, n: int, children: U32, count: int, job: Job) -> None:
        """Each of the order's `count` records must have one parent."""

        def rise(span: slice) -> bool:
            return bool((children[span] <= children[span.start + 1 : span.stop + 1]).all())

        are_whole = children[0] == 0 and children[-1] == count
        if not are_whole or not all(job.map(rise, slices(len(children) - 1))):
            raise self._file.damaged(f"its pointers to the {n}-grams are out of order")

    def _repeats(self, n: int, children: U32, words: U32, vocabulary: int, job: Job) -> AnyArray:
        """Check that each parent's children are sorted, and return those that equal the next."""

        def repeats_in(span: slice) -> AnyArray:
            stop = min(span.stop + 1, len(words))
            parents, own = context_rows(children, span.start, stop), words[span.start : stop]
            odd = np.flatnonzero((own[1:] <= own[:-1]) & (parents[1:] == parents[:-1]))
            # A run of zeros would pass for repeats of <unk>.
            are_repeats = (own[odd] == own[odd + 1]) & (own[odd] != UNK)
            if own.max() >= vocabulary or not are_repeats.all():
                raise self._file.damaged(f"its {n}-grams are out of order, or have unknown words")
            odd += span.start
            return odd

        found = job.map(repeats_in, slices(len(words)))
        repeats: AnyArray = np.concatenate([np.zeros(0, np.intp), *found])
        return repeats


def _drop(repeats: AnyArray, children: U32, columns: dict[str, AnyArray]) -> None:
    """Merge each of these records into the next, and mend the pointers that lead to them."""
    for span in slices(len(children)):
        children[span] -= repeats.searchsorted(children[span]).astype(np.uint32)
    for name, column in columns.items():
        columns[name] = np.delete(column, repeats + 1 if name == "children" else repeats)


def _high_bit_count(count: int, next_count: int, most: int) -> int:
    """How many bits of a pointer go into the table is not stored. It is what saves the most."""
    bits = next_count.bit_length()
    return min(
        range(min(bits, most) + 1),
        key=lambda high: (next_count >> (bits - high)) * 64 - (count + 1) * high,
    )
