"""A model file's header, as typed records for reading and writing. docs/format.md describes it.

The header's hash catches accidents, but not a faulty or hostile writer. So each record's `check`
holds it against the file before anything is sized or addressed by it. What only the content can
show is left to the reader of that content.
"""

import json
from functools import partial
from operator import index
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

from _ngram_core.runtime.errors import OptionError
from _ngram_core.runtime.records import Json, NotKnown, Record, require, require_known_fields
from _ngram_core.runtime.words import MARKERS, MAX_COUNT, MAX_ORDER, MISSING
from _ngram_core.table.smoothed import Rule, Smoothing
from _ngram_core.table.start_logprobs import record_type
from _ngram_core.text.tokenizer import Tokenizer

STORAGES = ("both", "trie", "index")
ALIGNMENT = 64
BUCKET_BYTES = 64
PAYLOAD_BYTES = 60
KEY_BYTES = 4
WORD_KEY_BYTES = 16
# For each rule, the columns that hold an n-gram's value, and its back-off or total.
RULE_COLUMNS: dict[Rule, tuple[str, str]] = {
    "backoff": ("logprobs", "backoffs"),
    "stupid backoff": ("logprobs", "backoffs"),
    "counting": ("counts", "counts"),
    "counting with totals": ("counts", "totals"),
}
COUNT_COLUMNS = ("counts", "totals")

ColumnName: TypeAlias = Literal["counts", "totals", "logprobs", "backoffs"]
Size: TypeAlias = Annotated[int, 0, MISSING - 1]
VocabularySize: TypeAlias = Annotated[int, len(MARKERS), MISSING - 1]


class Section(NamedTuple):
    """Where a run of bytes lies in the file. Records refer to it by its number."""

    type: str
    offset: int
    size: int
    checksum: int


class StartRecord(Record):
    """The last section, with what an ARPA file listed for n-grams that end in `<s>`."""

    section: int
    order: Annotated[int, 1, MAX_ORDER]


class Header(NamedTuple):
    """The whole header. `model` is read by its kind's own subclass of ModelRecord."""

    tokenizer: Tokenizer
    model: Json
    start: StartRecord | None
    sections: list[Section]

    def encode(self) -> bytes:
        fields: Json = {"tokenizer": self.tokenizer.record(), "model": self.model}
        if self.start:
            fields["start"] = self.start.to_json()
        fields["sections"] = self.sections
        return json.dumps(fields, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, text: bytes, stop: int) -> "Header":
        """The sections must lie in order between the preamble and `stop`."""
        fields = json.loads(text.decode())
        require_known_fields(fields, cls._fields)
        # This is `Section._make` without a Python call each. The loop checks their lengths.
        sections: list[Section] = list(map(partial(tuple.__new__, Section), fields["sections"]))
        end = ALIGNMENT
        for _, offset, size, _ in sections:
            if index(offset) < end or offset % ALIGNMENT or index(size) < 0:
                raise ValueError("a section is out of place")
            end = offset + size
        if end > stop:
            raise ValueError("a section lies outside it")
        start = StartRecord.from_json(fields["start"], "start") if "start" in fields else None
        return cls(_read_tokenizer(fields["tokenizer"]), fields["model"], start, sections)

    def check(self, model: "ModelRecord") -> None:
        """Raise ValueError for what no writer of ours makes. `model` is `self.model`, read."""
        claims = Claims(self.sections)
        model.check(claims)
        if self.start:
            size = claims.claim(self.start.section, "start logprobs")
            require(size and not size % record_type(self.start.order).itemsize, "numbers for <s>")
            require(isinstance(model, NgramRecord) and model.rule == "backoff", "rule")


def _read_tokenizer(fields: Json) -> Tokenizer:
    require_known_fields(fields, Tokenizer.__dataclass_fields__)
    try:
        return Tokenizer.from_record(fields)
    except OptionError as error:
        raise NotKnown(f"a way to split text ({error})") from None


class Claims:
    """The sections that no record has claimed. With one use each, memory is bounded by the file."""

    def __init__(self, sections: list[Section]) -> None:
        self._unclaimed = dict(enumerate(sections))

    def claim(self, number: int, section_type: str) -> int:
        """Return the section's size."""
        section = self._unclaimed.pop(number, None)
        if section is None or section.type != section_type:
            raise ValueError(f"bad section of {section_type}")
        return section.size


class BucketsRecord(Record):
    """A section of buckets."""

    KEYS: ClassVar[dict[str, str]] = {"table_sizes": "tiers", "capacity": "lanes"}

    section: int
    salt: int
    # The buckets in the main table, and then in each overflow table.
    table_sizes: list[int]


class HashedVocabularyRecord(Record):
    """A vocabulary as a hash table."""

    size: VocabularySize
    layout: Literal["hashed"]
    table: BucketsRecord
    spellings: BucketsRecord

    def check(self, claims: Claims) -> None:
        room = claims.claim(self.table.section, "word table") // WORD_KEY_BYTES
        claims.claim(self.spellings.section, "spellings")
        require(self.size <= room, "vocabulary size")


class CompactVocabularyRecord(Record):
    """A vocabulary as its text and a hash table of ids."""

    size: VocabularySize
    layout: Literal["compact"]
    section: int
    text_bytes: Annotated[int, 0, MISSING]
    checksum: Annotated[int, 0, 2**64 - 1]

    def check(self, claims: Claims) -> None:
        require(self.size <= claims.claim(self.section, "words"), "vocabulary size")


class MarisaVocabularyRecord(Record):
    """Format 1's small vocabulary: a marisa trie, with ids in both directions."""

    size: VocabularySize
    layout: Literal["marisa"]
    id_width: Annotated[int, 1, 4]
    section: int

    def check(self, claims: Claims) -> None:
        room = claims.claim(self.section, "word trie") // (2 * self.id_width)
        require(self.size <= room, "vocabulary size")


VocabularyRecord: TypeAlias = (
    HashedVocabularyRecord | CompactVocabularyRecord | MarisaVocabularyRecord
)


class FieldRecord(Record):
    """Where one number of each entry lies in a bucket of the index."""

    offset: int
    width: Annotated[int, 0, 8]
    codebook: int | None


class LevelRecord(BucketsRecord):
    """The n-grams of one order in the index."""

    KEYS: ClassVar[dict[str, str]] = BucketsRecord.KEYS | {"backoff_or_total": "weight"}

    # Entries in a bucket.
    capacity: Annotated[int, 1, BUCKET_BYTES]
    value: FieldRecord
    backoff_or_total: FieldRecord
    # Only from order 3 on, and only in a model whose matches are long.
    suffix_links: BucketsRecord | None = None

    @property
    def fields(self) -> tuple[FieldRecord, ...]:
        """Under the rule "counting", one field serves as both."""
        value, other = self.value, self.backoff_or_total
        return (value,) if value.__dict__ == other.__dict__ else (value, other)

    def check(self, claims: Claims, n: int, ngrams: int) -> None:
        buckets = claims.claim(self.section, "n-grams" if n > 1 else "unigrams") // BUCKET_BYTES
        require(ngrams <= self.capacity * buckets <= MISSING, "n-gram counts")
        if self.suffix_links:
            links = claims.claim(self.suffix_links.section, "suffix links")
            require(n > 2, "suffix links")
            require(self.capacity * buckets <= links // BUCKET_BYTES * PAYLOAD_BYTES, "links")
        offset = KEY_BYTES * self.capacity if n > 1 else 0
        for field in self.fields:
            require(field.offset == offset, "offset of a field")
            offset += self.capacity * field.width
            if field.codebook is not None:
                claims.claim(field.codebook, "codebook")


class ColumnRecord(Record):
    """How each shard of the trie stores one number for each n-gram."""

    name: ColumnName
    # Only in format 1, where 0 means gamma codes.
    bits: Annotated[int, 0, 32] | None = None
    codebook: int | None = None
    # Where each order's codes start.
    codebook_starts: list[Size] | None = None

    def check(self, claims: Claims) -> None:
        if self.name in COUNT_COLUMNS:
            require(not self.bits and self.codebook is None, "column of counts")
        elif self.codebook is None:
            require(self.bits in (None, 32), "width of a column")
        else:
            codes = claims.claim(self.codebook, "codebook") // 8
            require(self.codebook_starts and max(self.codebook_starts) <= codes, "codebook")


class TrieRecord(Record):
    """The n-grams of all orders in marisa tries. The last three fields are sections."""

    # Format 1 lacks this field.
    layout: Literal["linked", "blocks"] = "linked"
    columns: list[ColumnRecord]
    shards: int
    table: int
    first_keys: int

    def check(self, claims: Claims, ngrams: int) -> None:
        # Marisa spends over a byte on each key.
        require(ngrams <= claims.claim(self.shards, "shards"), "n-gram counts")
        claims.claim(self.table, "shard table")
        claims.claim(self.first_keys, "first keys")
        require(len({column.name for column in self.columns}) == len(self.columns), "columns")
        for column in self.columns:
            require((column.bits is None) == (self.layout == "blocks"), "width of a column")
            column.check(claims)


class ModelRecord(Record):
    """What every kind of model records. A kind's subclass adds its own fields and checks."""

    kind: str
    smoothing: Smoothing
    vocabulary: VocabularyRecord

    def check(self, claims: Claims) -> None:
        """Claim each section, and raise ValueError for what no writer of ours makes."""
        require(self.smoothing.name, "smoothing")
        self.vocabulary.check(claims)


class NgramSummary(Record):
    """What is known of an n-gram model before its sections are written."""

    kind: str
    rule: Rule
    smoothing: Smoothing
    # How many there are of each order.
    ngrams: list[Size]
    sentences: Annotated[int, 0, MAX_COUNT] | None
    tokens: Annotated[int, 1, MAX_COUNT] | None
    # What left some counts out, if anything did.
    incomplete: str | None


class NgramRecord(NgramSummary, ModelRecord):
    """An n-gram model. It is here, not with its kind in query/, since this layer writes it."""

    trie: TrieRecord | None = None
    index: list[LevelRecord] | None = None

    @classmethod
    def from_json(cls, stored: Any, name: str = "model") -> Self:
        record = super().from_json(stored, name)
        # Format 1 has no rule for stupid back-off, and only that estimator used it.
        if record.rule == "backoff" and record.smoothing.name == "stupid-backoff":
            vars(record)["rule"] = "stupid backoff"
        return record

    @property
    def sums_to_one(self) -> bool:
        return self.rule != "stupid backoff"

    @property
    def scores_from_counts(self) -> bool:
        return RULE_COLUMNS[self.rule][0] == "counts"

    @property
    def has_counts(self) -> bool:
        columns = self.trie.columns if self.trie else []
        return self.scores_from_counts or "counts" in [column.name for column in columns]

    def check(self, claims: Claims) -> None:
        super().check(claims)
        sizes, smoothing = self.ngrams, self.smoothing
        require(1 <= len(sizes) <= MAX_ORDER, "order")
        require(sizes[0] == self.vocabulary.size, "vocabulary size")
        require(smoothing.k is not None or not self.scores_from_counts, "k")
        require(smoothing.alpha or self.sums_to_one, "alpha")
        require(self.index or self.trie, "storage")
        if self.index is not None:
            for n, (level, size) in enumerate(zip(self.index, sizes, strict=True), 1):
                level.check(claims, n, size)
        if self.trie:
            self.trie.check(claims, sum(sizes))
        if self.has_counts:
            require(None not in (self.sentences, self.tokens, smoothing.options), "counts")
        # Re-smoothing passes the options on, and this one would name a file to read.
        require("tune_on" not in (smoothing.options or ()), "options")
