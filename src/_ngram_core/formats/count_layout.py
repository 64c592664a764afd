"""Refusing count files whose further columns, titles or totals would pass for words.

Any line that ends in a number parses as an n-gram and its count, and a number may be a word. So
most of these faults show only in the file as a whole.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import InputError
from _ngram_core.runtime.words import MARKERS

NUMBER = re.compile(rb"[-+]?\.?\d[\d.,]*(?:[eE][-+]?\d+)?[%:)]?")
QUOTED = re.compile(rb"""["'].+["']|[(\[]["'].+["'],?[)\]]""")
SEPARATED = re.compile(rb".*[^,;:|][,;:|]|.+ [,;:|=]")
TOTAL = re.compile(rb"(?i)(?:grand |sub-?)?(?:totals?|sum)(?: count| words| tokens)?:?")
THIRD_CELL = re.compile(rb"\t *+\S[^\t\n]*+\t[ \t]*+\S")
# An empty cell after words that end in a number.
NO_COUNT = re.compile(rb"^[^\t\n]+(?<=\d)\t\n", re.MULTILINE)
# Spaces within the last cell, as in "1 000" or "about 90".
SPLIT_COUNT = re.compile(rb"\t(?<=\S\t)\S++ ++\S[^\t\n]*+\n")
YEAR_AND_COUNTS = re.compile(rb"\d{4} \d+ \d+")
# Nine thousand in much of Europe. With more digits before it, the point is a decimal one.
THOUSANDS = re.compile(rb"[ \t][1-9]\d{0,2}\.000[ \t]*\n")
THREE_DECIMALS = re.compile(rb"[ \t](?:0|\d{4,})\.000[ \t]*\n")
CAPTION = re.compile(rb"(?i)(?:table|tab\.|figure|fig\.|page|sheet|appendix|list|top|year):?")
# These may be chance in a shorter file, even where a tab says that the number is a word.
FROM_ZERO, FROM_ONE = (f"starts with its rank from {n}, as in an index column" for n in (0, 1))
SECOND_NUMBER = "has a word and another number before its count"
LEAST_ROWS = dict.fromkeys([FROM_ZERO, FROM_ONE, SECOND_NUMBER], 3)
# Counts that fall this often, and never rise, have been sorted.
LEAST_FALLS = 8
# This many lines, such as a title and a total, may lack a column that the rest have.
ODD_LINES = 2
# Up to this many lines without a tab do not make a file one that is set out with spaces.
MOST_UNTABBED = 5
# Below this, a count may equal the sum of the others by chance.
LEAST_UNLABELLED_TOTAL = 100
# A total is looked for among this many of a block's largest counts.
LARGEST_ROWS = 32
KEEP_TWO_COLUMNS = "keep only the n-gram, a tab and the count"


@dataclass(frozen=True)
class Row:
    """A line that is not blank."""

    number: int
    text: bytes

    @property
    def words(self) -> list[bytes]:
        return self.text.split()[:-1]

    @property
    def label(self) -> bytes:
        return b" ".join(self.words)

    @property
    def count(self) -> float:
        return float(self.text.split()[-1])

    @property
    def cells(self) -> list[bytes]:
        return [cell.strip() for cell in self.text.split(b"\t") if cell.strip()]

    def oddities(self, rows_before: int) -> set[str]:
        """Return what would be a fault if the whole file had it."""
        words = self.words
        # A single tab says where the n-gram ends, whatever its words are.
        is_unclear = len(self.cells) != 2
        found: dict[str, object] = {
            "starts with a number, as in an index column": (
                is_unclear and len(words) > 1 and NUMBER.fullmatch(words[0])
            ),
            "has another number before its count": (
                is_unclear and len(words) > 1 and NUMBER.fullmatch(words[-1])
            ),
            "has a separator before its count": is_unclear and SEPARATED.fullmatch(self.label),
            "has its n-gram in quotes": QUOTED.fullmatch(self.label),
        }
        if len(words) > 1 and not is_unclear:
            rank = words[0].rstrip(b".:)")
            found[FROM_ZERO] = rank == b"%d" % rows_before
            found[FROM_ONE] = rank == b"%d" % (rows_before + 1)
            found[SECOND_NUMBER] = NUMBER.fullmatch(words[-1]) and not NUMBER.fullmatch(words[0])
        return {oddity for oddity, is_found in found.items() if is_found}

    def has_a_word(self) -> bool:
        return not all(NUMBER.fullmatch(w) or w.decode() in MARKERS for w in self.words)


class LayoutCheck:
    """Checks that a count file holds only n-grams and their counts.

    Give it the file's blocks in turn, and then call `finish`. Either call may raise.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._block, self._line = b"", 1
        self._line_ends: AnyArray = np.zeros(0, np.intp)
        self._first: list[Row] = []
        self._last: Row | None = None
        self._tabs = 0
        # By order: the number of rows, and the sum of their counts.
        self._rows: Counter[int] = Counter()
        self._sums: Counter[int] = Counter()
        # How many rows were looked at, how many had each oddity, and the first that did.
        self._seen = 0
        self._oddities: Counter[str] = Counter()
        self._examples: dict[str, Row] = {}
        self._has_words = False
        # The words of the first row that no other row has shown yet.
        self._only_in_first: set[bytes] = set()
        self._labelled_totals: list[Row] = []
        # How often a count is above the one before it, and how often below.
        self._rises = self._falls = 0
        self._in_thousands: Row | None = None
        self._has_decimals = False

    def _error(self, row: Row, problem: str) -> InputError:
        shown = row.text[:80].decode(errors="replace")
        return InputError(f"{self._name}, line {row.number}: {problem.format(repr(shown))}")

    def add(self, block: bytes, first_line: int, numbers: AnyArray) -> None:
        """Take note of a block of lines, with the parser's numbers for its rows."""
        if not len(numbers):
            return
        self._block, self._line = block, first_line
        text = np.frombuffer(block, np.uint8)
        self._line_ends = np.flatnonzero(text == ord("\n"))
        tabs = int(np.count_nonzero(text == ord("\t")))
        self._refuse_further_cells(tabs > len(numbers))
        self._tabs += tabs
        orders = numbers["order"].astype(np.intp)
        sizes, sums = np.bincount(orders), np.bincount(orders, numbers["first"])
        for order in np.flatnonzero(sizes).tolist():
            self._rows[order] += int(sizes[order])
            self._sums[order] += int(sums[order])
        steps = np.diff(numbers["first"], prepend=[self._last.count] if self._last else [])
        self._rises += int(np.count_nonzero(steps > 0))
        self._falls += int(np.count_nonzero(steps < 0))
        self._last = self._row(int(numbers["line"][-1]))
        self._note_thousands()
        self._note_first_rows()
        self._note_oddities()
        self._note_totals(numbers)

    def finish(self) -> None:
        if self._last is None:
            return
        for oddity, rows in self._oddities.items():
            others = self._rows.total() - rows
            least = max(2 * others, LEAST_ROWS.get(oddity, 0))
            if self._has_words and others <= ODD_LINES and rows >= least:
                problem = f"every line {oddity}, such as {{}}; {KEEP_TWO_COLUMNS}"
                raise self._error(self._examples[oddity], problem)
        if self._in_thousands and not self._has_decimals:
            problem = "the point in {} may mark thousands or decimals; write counts as digits alone"
            raise self._error(self._in_thousands, problem)
        remedy = "delete the line, or if it is an n-gram, give it in a file of its own"
        if total := self._total(self._last):
            raise self._error(total, "{} looks like the total of the other lines; " + remedy)
        if title := self._title(self._last):
            raise self._error(title, "{} looks like a title; " + remedy)

    def _each_row(self) -> Iterator[Row]:
        for number, text in enumerate(io.BytesIO(self._block), self._line):
            if not text.isspace():
                yield Row(number, text.strip())

    def _row(self, line: int) -> Row:
        """`line` counts from the start of the block."""
        start = self._line_ends[line - 1] + 1 if line else 0
        return Row(self._line + line, self._block[start : self._line_ends[line]].strip())

    def _refuse_further_cells(self, has_spare_tabs: bool) -> None:
        problem = f"the tabs in {{}} do not set one count apart from its n-gram; {KEEP_TWO_COLUMNS}"
        if found := NO_COUNT.search(self._block, 0, 4096) or SPLIT_COUNT.search(self._block):
            raise self._error(self._row(int(self._line_ends.searchsorted(found.start()))), problem)
        for row in self._each_row() if has_spare_tabs and THIRD_CELL.search(self._block) else ():
            if len(cells := row.cells) > 2 and (
                any(b" " in cell for cell in cells[:-1])
                or YEAR_AND_COUNTS.fullmatch(b" ".join(cells[1:]))
            ):
                raise self._error(row, problem)

    def _note_thousands(self) -> None:
        if self._has_decimals or b".000" not in self._block:
            return
        self._has_decimals = bool(THREE_DECIMALS.search(self._block))
        if not self._in_thousands and (found := THOUSANDS.search(self._block)):
            self._in_thousands = self._row(int(self._line_ends.searchsorted(found.start())))

    def _note_first_rows(self) -> None:
        rest = self._block
        if not self._first:
            self._only_in_first = set(next(self._each_row()).words)
            rest = rest.lstrip().partition(b"\n")[2]
        self._first += islice(self._each_row(), 2 - len(self._first))
        for word in [word for word in self._only_in_first if word in rest]:
            if re.search(rb"(?<!\S)%s[ \t]+\S" % re.escape(word), rest):
                self._only_in_first.remove(word)

    def _note_oddities(self) -> None:
        for row in self._each_row():
            # In a sound file this ends the search within a few lines.
            if self._seen - max(self._oddities.values(), default=0) > ODD_LINES:
                return
            self._has_words = self._has_words or row.has_a_word()
            for oddity in sorted(row.oddities(self._seen)):
                self._oddities[oddity] += 1
                self._examples.setdefault(oddity, row)
            self._seen += 1

    def _note_totals(self, numbers: AnyArray) -> None:
        some = min(LARGEST_ROWS, len(numbers))
        largest = np.argpartition(-numbers["first"], some - 1)[:some]
        rows = map(self._row, sorted(numbers["line"][largest].tolist()))
        self._labelled_totals += [row for row in rows if TOTAL.fullmatch(row.label)]

    def _title(self, last: Row) -> Row | None:
        """Return the first or the last row, if it is set out unlike the rest."""
        first, rows = self._first[0], self._rows.total()
        if rows < 3:
            return None
        if self._tabs >= max(2, rows - MOST_UNTABBED, rows / 2):
            for row in first, last:
                if len(row.cells) == 1:
                    return row
        order = len(first.words)
        # A real n-gram's words are listed alone too, or else it stands among others of its length.
        is_stranger = self._only_in_first and (self._rows[1] > 1 or self._rows[order] == 1)
        if len(first.cells) == 1 and order > 1 and is_stranger:
            return first
        if len(first.cells) == 1 and self._only_in_first and self._is_caption(first):
            return first
        # pandas numbers the columns that have no names.
        is_numbering = first.text.split() == [b"0", b"1"] and self._only_in_first
        return first if is_numbering and self._first[1].has_a_word() else None

    def _is_caption(self, first: Row) -> bool:
        """Whether a line such as "Table 1" is named like a title, or is all that is not sorted."""
        if first.label.islower() or not first.has_a_word():
            return False
        is_out_of_turn = self._rises == 1 and first.count < self._first[1].count
        return bool(CAPTION.fullmatch(first.label)) or (
            is_out_of_turn and self._falls >= LEAST_FALLS
        )

    def _total(self, last: Row) -> Row | None:
        """Return a row whose count sums up other rows."""
        labelled = self._labelled_totals
        # "total" may be a word of the text too. Files joined end to end have a "Total" each.
        capitalised = [row for row in labelled if not row.label.islower()]
        for group in filter(None, [*([row] for row in labelled), capitalised]):
            claimed = sum(row.count for row in group)
            sums = self._sums_without(group, least_rows=2)
            # A list of the commonest words may give the whole corpus's total.
            exceeds = sums and claimed > sums[0] and not group[0].label.islower()
            if exceeds or claimed in sums:
                return max(group, key=lambda row: row.count)
        # The label may be in any language.
        is_sum = last.count in self._sums_without([last], least_rows=3)
        return last if is_sum and last.count >= LEAST_UNLABELLED_TOTAL else None

    def _sums_without(self, left_out: list[Row], least_rows: int) -> list[int]:
        """Return the sum of the lowest order and the sum of all, if enough rows remain."""
        rows, sums = self._rows.copy(), self._sums.copy()
        for row in left_out:
            rows[len(row.words)] -= 1
            sums[len(row.words)] -= int(row.count)
        orders = [order for order, size in rows.items() if size >= least_rows]
        if rows.total() < least_rows:
            return []
        return [sums[min(orders)], sums.total()] if orders else [sums.total()]
