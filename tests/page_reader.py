"""A slow reader of model files, written from docs/format.md and sharing no code with the library.

It checks each piece of a file before using it, and raises `UnreadableError` for a damaged one.
It takes lists of tokens, so it neither splits nor normalises text.
"""

import json
import math
import struct
from bisect import bisect_right
from functools import cache
from itertools import accumulate, pairwise

from marisa_trie import BinaryTrie
from xxhash import xxh3_64_intdigest, xxh3_128_digest

UNKNOWN, START, END = range(3)
FACTORS = (
    *(14251, 25333, 19497, 16487, 17239, 30735, 17941, 31019),
    *(24203, 14821, 19039, 29847, 22545, 27267, 20423, 19979),
    *(22503, 23439, 21907, 14355, 25663, 23263, 28303, 14737),
    *(31001, 22675, 24031, 31685, 14685, 21191, 14569, -256),
)


class UnreadableError(Exception):
    pass


def require(condition, what):
    if not condition:
        raise UnreadableError(what)


def number(data, offset, width):
    return int.from_bytes(data[offset : offset + width], "little")


def packed(data, first_bit, width):
    return (number(data, first_bit // 8, width // 8 + 2) >> (first_bit % 8)) % 2**width


def unpacked(code, data):
    return [item for (item,) in struct.iter_unpack("<" + code, data)]


def padded(size, multiple):
    return size + -size % multiple


def pieces_of(shard, count):
    ends = accumulate(unpacked("Q", shard[: 8 * count]), initial=8 * count)
    return [shard[start:end] for start, end in pairwise(ends)]


def hash_of(numbers, start=0):
    for item in numbers:
        start = (start + item + 1) * 0x9E3779B97F4A7C15 % 2**64
        start ^= start >> 32
    return start


def weighted_sum(data):
    return sum(map(int.__mul__, struct.unpack("<32h", data), FACTORS)) % 2**32


def long_checksum(data):
    return hash_of((weighted_sum(data[i : i + 64]) for i in range(0, len(data), 64)), len(data))


def scaled(hashed, table, size):
    multiplier = hash_of([table, 0]) | 1
    return ((hashed * multiplier % 2**64) >> 32) * size >> 32


class File:
    def __init__(self, data):
        require(data[:8] == b"\x89NGF\r\n\x1a\n" and not any(data[48:64]), "frame")
        self.version, start, length = unpacked("Q", data[8:32])
        require(self.version in (1, 2), "version")
        require(start + length == len(data), "frame")
        require(xxh3_128_digest(data[start:]) == data[32:48], "header")
        self.fingerprint = data[32:48].hex()
        self.header = json.loads(data[start:])
        self.sections = [data[at : at + size] for _, at, size, _ in self.header["sections"]]
        self.checked = cache(self._checked_section)

    def _checked_section(self, position):
        section = self.sections[position]
        require(xxh3_64_intdigest(section) == self.header["sections"][position][3], "section")
        return section


class Buckets:
    def __init__(self, file, spec):
        self.data = file.sections[spec["section"]]
        self.salt, self.sizes = spec["salt"], spec["tiers"]
        self.firsts = list(accumulate(self.sizes, initial=0))
        self.bucket = cache(self._checked_bucket)

    def _checked_bucket(self, position):
        bucket = self.data[64 * position : 64 * position + 64]
        require((weighted_sum(bucket) + position + self.salt) % 2**24 == 0, "bucket")
        return bucket

    def stream(self):
        return b"".join(self.bucket(i)[:60] for i in range(self.firsts[-1]))

    def overflowed(self, position, tag):
        return self.bucket(position)[61] >> (tag % 8) & 1


def key_of_word(word):
    if len(word) <= 15:
        return word.ljust(15, b"\0") + bytes([len(word) + 1])
    offsets = [*range(0, len(word) - 8, 8), len(word) - 8]
    low = hash_of(number(word, offset, 8) for offset in offsets)
    return struct.pack("<2Q", low, len(word) + (0xFF << 56))


def hash_of_word(word):
    return hash_of(unpacked("Q", key_of_word(word)))


class HashedVocabulary:
    def __init__(self, file, spec):
        self.table = Buckets(file, spec["table"])
        stream, text_start = Buckets(file, spec["spellings"]).stream(), 4 * (spec["size"] + 1)
        text, offsets = stream[text_start:], unpacked("I", stream[:text_start])
        self.words = [text[start:end] for start, end in pairwise(offsets)]

    def id_of(self, word):
        key, hashed = key_of_word(word), hash_of_word(word)
        for table, size in enumerate(self.table.sizes):
            position = self.table.firsts[table] + scaled(hashed, table, size)
            fields = struct.unpack_from("<16s16s16s3I", self.table.bucket(position))
            for stored, found in zip(fields[:3], fields[3:], strict=True):
                if stored == key and self.words[found] == word:
                    return found
            if not self.table.overflowed(position, hashed):
                break
        return UNKNOWN


class CompactVocabulary:
    def __init__(self, file, spec):
        self.data, size = file.sections[spec["section"]], spec["size"]
        require(long_checksum(self.data) == spec["checksum"], "vocabulary")
        self.slots, self.id_bits = size + size // 4 + 1, size.bit_length()
        first_bit = padded(self.slots * (self.id_bits + 4), 8)
        width = spec["text_bytes"].bit_length()
        offsets = [packed(self.data, first_bit + i * width, width) for i in range(size + 1)]
        text = self.data[padded(first_bit + (size + 1) * width, 8) // 8 :]
        self.words = [text[start:end] for start, end in pairwise(offsets)]

    def id_of(self, word):
        hashed, width = hash_of_word(word), self.id_bits + 4
        slot = (hashed >> 33) * self.slots >> 31
        while entry := packed(self.data, slot * width, width):
            low_bits, found = divmod(entry, 2**self.id_bits)
            if low_bits == hashed % 16 and self.words[found] == word:
                return found
            slot = (slot + 1) % self.slots
        return UNKNOWN


class MarisaVocabulary:
    def __init__(self, file, spec):
        data, size, width = file.checked(spec["section"]), spec["size"], spec["id_width"]
        self.ids = [number(data, i * width, width) for i in range(2 * size)]
        self.trie = BinaryTrie().frombytes(data[padded(2 * size * width, 8) :])
        self.words = [self.trie.restore_key(key_id) for key_id in self.ids[size:]]

    def id_of(self, word):
        return self.ids[self.trie.key_id(word)] if word in self.trie else UNKNOWN


LAYOUTS = {"hashed": HashedVocabulary, "compact": CompactVocabulary, "marisa": MarisaVocabulary}


class Level(Buckets):
    """One order of the index, whose `below` is the order below, or None for the unigrams."""

    def __init__(self, file, spec, below, words):
        super().__init__(file, spec)
        self.file, self.spec, self.below, self.capacity = file, spec, below, spec["lanes"]
        self.slots = self.firsts[-1] * self.capacity if below else words
        self.links = Buckets(file, spec["suffix_links"]).stream() if "suffix_links" in spec else b""

    def place(self, ids, context_slot, table):
        """Return the n-gram's bucket in a table, and its key there."""
        word, size = ids[-1], self.sizes[table]
        bits = size.bit_length() - 1
        spread = (word ^ (word >> 11)) * 0x9E3779B1 % 2**bits
        bucket = (scaled(hash_of(ids[:-1]), table, size) + spread) % size
        return self.firsts[table] + bucket, (word >> bits) * self.below.slots + context_slot + 1

    def slot_of(self, ids):
        if not self.below:
            return ids[0]
        if (context_slot := self.below.slot_of(ids[:-1])) is None:
            return None
        for table in range(len(self.sizes)):
            position, key = self.place(ids, context_slot, table)
            keys = unpacked("I", self.bucket(position)[: 4 * self.capacity])
            if key in keys:
                return position * self.capacity + keys.index(key)
            if not self.overflowed(position, context_slot + ids[-1]):
                break
        return None

    def linked_slot(self, ids):
        """Return the slot of a stored n-gram's suffix, without searching the order below."""
        table, entry = divmod(self.links[self.slot_of(ids)], 16)
        position, _ = self.below.place(ids[1:], 0, table)
        return position * self.below.capacity + entry

    def field(self, name, slot):
        position, entry = divmod(slot, self.capacity)
        spec = self.spec[name]
        width = spec["width"]
        data = self.bucket(position)[spec["offset"] + entry * width :][:width]
        if width >= 4:
            return unpacked("f" if width == 4 else "d", data)[0]
        codebook = self.file.checked(spec["codebook"])
        return struct.unpack_from("<d", codebook, 8 * number(data, 0, width))[0]


class Index:
    def __init__(self, file, specs, words):
        self.levels = []
        for spec in specs:
            self.levels.append(Level(file, spec, self.levels[-1] if self.levels else None, words))

    def numbers(self, ids):
        """Return an n-gram's value and its back-off or total, or None if it is not stored."""
        level = self.levels[len(ids) - 1]
        slot = level.slot_of(ids)
        return None if slot is None else (level.field("value", slot), level.field("weight", slot))


def code_of(word):
    if word <= 126:
        return bytes([word + 1])
    if word <= 24_702:
        return (word - 127 + 0x8000).to_bytes(2, "big")
    if word <= 2_056_318:
        return (word - 24_703 + 0xE00000).to_bytes(3, "big")
    return (word + 0xFF00000000).to_bytes(5, "big")


def marisa_arrays(piece):
    """Yield the four arrays of each of three bit vectors, and then the labels."""
    require(piece[:16] == b"We love Marisa.\0", "marisa")
    offset = 16
    for position in range(13):
        size = number(piece, offset, 8)
        yield piece[offset + 8 : offset + 8 + size]
        offset += 8 + padded(size, 8) + (8 if position in (0, 4, 8) else 0)


class BlockShard:
    def __init__(self, data, checksum, columns):
        require(long_checksum(data) == checksum, "shard")
        marisa, blocks, self.packed_numbers = pieces_of(data, 3)
        shape, *_, self.labels = marisa_arrays(marisa)
        self.shape = "".join(f"{byte:08b}"[::-1] for byte in shape)
        self.blocks = list(struct.iter_unpack(f"<{1 + len(columns)}Q", blocks))

    def children(self, node):
        block, position = divmod(node, 64)
        fields = self.blocks[block][0]
        first = fields % 2**21
        if fields >> 45 & 1:
            start = (fields >> 21) % 2**24 - 130 + 2 * position
            before, through = struct.unpack_from("<2H", self.packed_numbers, start)
            return range(first + before, first + through)
        zero = first + 64 * block  # The position of zero number 64 * block.
        for _ in range(position):
            zero = self.shape.index("0", zero + 1)
        return range(zero - node, self.shape.index("0", zero + 1) - node - 1)

    def numbers(self, key):
        node = 0
        for byte in key:
            children = self.children(node)
            if (node := self.labels.find(byte, children.start, children.stop)) < 0:
                return None
        block, position = divmod(node, 64)
        fields, *masks = self.blocks[block]
        first_bit, found = 8 * ((fields >> 21) % 2**24), []
        for column, mask in enumerate(masks):
            width = (fields >> (46 + 6 * column)) % 64
            bit = first_bit + width * (mask % 2**position).bit_count()
            found.append(packed(self.packed_numbers, bit, width) if mask >> position & 1 else 0)
            first_bit += width * mask.bit_count()
        return found


class LinkedShard:
    """A shard of format 1."""

    def __init__(self, data, checksum, columns):
        require(xxh3_64_intdigest(data) == checksum, "shard")
        marisa, *pieces = pieces_of(data, 1 + len(columns))
        self.trie = BinaryTrie().frombytes(marisa)
        self.columns = list(zip(pieces, (column["bits"] for column in columns), strict=True))

    def numbers(self, key):
        if (key_id := self.trie.get(key)) is None:
            return None
        return [self.item(piece, bits, key_id) for piece, bits in self.columns]

    def item(self, piece, bits, key_id):
        if bits:
            return packed(piece, key_id * bits, bits)
        group, position = divmod(key_id, 64)
        bit = number(piece, 4 * group, 4)
        for _ in range(position + 1):
            ahead = packed(piece, bit, 64)
            zeros = (ahead & -ahead).bit_length() - 1
            bit += 2 * zeros + 1
        return 2**zeros + packed(piece, bit - zeros, zeros) - 1


class Trie:
    def __init__(self, file, spec):
        self.file, self.spec, self.columns = file, spec, spec["columns"]
        self.shard_type = {"blocks": BlockShard, None: LinkedShard}[spec.get("layout")]
        table = unpacked("Q", file.checked(spec["table"]))
        row = len(table) // 3
        self.ends, self.checksums, key_ends = table[:row], table[row : 2 * row], table[2 * row :]
        keys = file.checked(spec["first_keys"])
        self.first_keys = [keys[start:end] for start, end in pairwise(key_ends)]
        self.shard = cache(self._checked_shard)

    def _checked_shard(self, position):
        start, end = self.ends[position : position + 2]
        data = self.file.sections[self.spec["shards"]][start:end]
        return self.shard_type(data, self.checksums[position + 1], self.columns)

    def row(self, ids):
        """Return an n-gram's item in each column by name, or None if it is not stored."""
        key = b"".join(map(code_of, ids))
        if (numbers := self.shard(bisect_right(self.first_keys, key) - 1).numbers(key)) is None:
            return None
        pairs = zip(self.columns, numbers, strict=True)
        return {column["name"]: self.decoded(column, item, len(ids)) for column, item in pairs}

    def decoded(self, column, item, order):
        if column["name"] in ("counts", "totals"):
            return {0: 1, 1: 0}.get(item, item)
        if "codebook" in column:
            offset = 8 * (item + column["codebook_starts"][order - 1])
            return struct.unpack_from("<d", self.file.checked(column["codebook"]), offset)[0]
        return unpacked("f", struct.pack("<I", item))[0]

    def numbers(self, ids):
        if (row := self.row(ids)) is None:
            return None
        if "logprobs" in row:
            return row["logprobs"], row["backoffs"]
        return row["counts"], row.get("totals", row["counts"])


def log10(probability):
    return math.log10(probability) if probability else -math.inf


class Model:
    def __init__(self, file):
        self.file, self.spec = file, file.header["model"]
        spec = self.spec["vocabulary"]
        self.vocabulary, self.size = LAYOUTS[spec["layout"]](file, spec), spec["size"]

    def ids(self, tokens):
        return tuple(self.vocabulary.id_of(token.encode()) for token in tokens)

    def logprobs(self, tokens):
        """Score a sentence that has no markers at its ends."""
        words = (UNKNOWN if word in (START, END) else word for word in self.ids(tokens))
        ids = (START, *words, END)
        return [self.logprob(ids[:i], ids[i]) for i in range(1, len(ids))]


class NgramModel(Model):
    def __init__(self, file):
        super().__init__(file)
        spec = self.spec
        self.order, self.rule, self.smoothing = len(spec["ngrams"]), spec["rule"], spec["smoothing"]
        self.index = Index(file, spec["index"], self.size) if "index" in spec else None
        self.trie = Trie(file, spec["trie"]) if "trie" in spec else None
        self.numbers = cache((self.index or self.trie).numbers)
        if file.version == 1 and self.smoothing["name"] == "stupid-backoff":
            self.rule = "stupid backoff"

    def count(self, ids):
        if self.trie:
            return (self.trie.row(ids) or {"counts": 0})["counts"]
        return (self.numbers(ids) or (0, 0))[0]

    def logprob(self, context, word):
        if word == START:
            return -math.inf
        context = context[max(0, len(context) - self.order + 1) :]
        if self.rule in ("counting", "counting with totals"):
            return log10(self.counted(context, word))
        require(self.rule in ("backoff", "stupid backoff"), "rule")
        return self.backed_off(context, word)

    def counted(self, context, word):
        count = (self.numbers((*context, word)) or (0, 0))[0]
        total = self.spec["tokens"]
        if context:
            total = 0 if context[-1] == END else (self.numbers(context) or (0, 0))[1]
        k = self.smoothing["k"]
        return (count + k) / (total + k * (self.size - 1)) if count + k else 0

    def backed_off(self, context, word):
        found = self.numbers((*context, word))
        if found and not math.isnan(found[0]):
            return found[0]
        if_absent = log10(self.smoothing["alpha"]) if self.rule == "stupid backoff" else 0
        stored = self.numbers(context)
        return (stored[1] if stored else if_absent) + self.backed_off(context[1:], word)


class Mixture(Model):
    def __init__(self, file):
        super().__init__(file)
        self.components = []
        for spec in self.spec["components"]:
            links = list(struct.iter_unpack("<If", file.checked(spec["links"])))
            self.components.append((spec["weight"], read(file.sections[spec["model"]]), links))

    def logprob(self, context, word):
        probability = 0
        for weight, model, links in self.components:
            linked, share = links[word]
            linked_context = tuple(links[earlier][0] for earlier in context)
            probability += weight * share * 10 ** model.logprob(linked_context, linked)
        return log10(probability)


def read(data):
    file = File(data)
    return {"ngram": NgramModel, "mixture": Mixture}[file.header["model"]["kind"]](file)
