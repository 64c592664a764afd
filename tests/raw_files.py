"""Taking a model file apart, and putting it together again with checksums that fit new bytes."""

import json
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from _ngram_core.store.container import MAGIC, PREAMBLE

FACTORS = np.array(
    [
        *(14251, 25333, 19497, 16487, 17239, 30735, 17941, 31019, 24203, 14821, 19039),
        *(29847, 22545, 27267, 20423, 19979, 22503, 23439, 21907, 14355, 25663, 23263),
        *(28303, 14737, 31001, 22675, 24031, 31685, 14685, 21191, 14569, -256),
    ]
)


def weighted_sums(data):
    return (np.frombuffer(data, "<i2").reshape(-1, 32) @ FACTORS % 2**32).tolist()


def long_checksum(data):
    checksum = len(data)
    for value in weighted_sums(data):
        checksum = (checksum + value + 1) * 0x9E3779B97F4A7C15 % 2**64
        checksum ^= checksum >> 32
    return checksum


def key_words(key):
    """Return the ids in a marisa key, or None if it ends within a word or is a directory."""
    words = []
    while key:
        length, lead, first_id = (1, 1, 0) if key[0] < 128 else (2, 128, 127)
        length, lead, first_id = (3, 224, 24_703) if key[0] >= 224 else (length, lead, first_id)
        if len(key) < length or not key[0]:
            return None
        words.append(first_id + int.from_bytes([key[0] - lead, *key[1:length]]))
        key = key[length:]
    return tuple(words)


class RawFile:
    """A file's header, and its sections as views that can be changed in place."""

    def __init__(self, data):
        _, self.version, start, _, _ = PREAMBLE.unpack_from(data)
        self.header, self.body = json.loads(data[start:]), memoryview(bytearray(data[:start]))
        self.model = self.header["model"]
        self.sections = [self.body[at : at + size] for _, at, size, _ in self.header["sections"]]

    def shard_table(self):
        return np.frombuffer(self.sections[self.model["trie"]["table"]], "<u8").reshape(3, -1)

    def shards(self):
        whole = self.sections[self.model["trie"]["shards"]]
        return [whole[start:stop] for start, stop in pairwise(self.shard_table()[0].tolist())]

    def first_keys(self):
        keys = bytes(self.sections[self.model["trie"]["first_keys"]])
        return [keys[start:stop] for start, stop in pairwise(self.shard_table()[2].tolist())]

    def pieces(self, shard):
        count = 3 if self.version > 1 else 1 + len(self.model["trie"]["columns"])
        ends = np.cumsum([8 * count, *np.frombuffer(shard, "<u8", count).tolist()]).tolist()
        return [shard[start:stop] for start, stop in pairwise(ends)]

    def marisa_tries(self):
        return [self.pieces(shard)[0] for shard in self.shards()]

    def seal_shards(self):
        checksum = long_checksum if self.version > 1 else xxh3_64_intdigest
        self.shard_table()[1, 1:] = np.array(list(map(checksum, self.shards())), np.uint64)

    def seal_buckets(self, record):
        buckets = np.frombuffer(self.sections[record["section"]], np.uint8).reshape(-1, 64)
        wanted = -np.arange(len(buckets)) - record["salt"]
        buckets[:, [60, 62, 63]] = 0
        buckets[:, 60] = (wanted - weighted_sums(buckets)) * pow(14569, -1, 256) % 256
        buckets.view("<u2")[:, 31] = (weighted_sums(buckets) - wanted) % 2**24 // 256

    def sealed(self):
        """Return the file, with the checksums in its header and preamble made right."""
        if "checksum" in (words := self.model["vocabulary"]):
            words["checksum"] = long_checksum(self.sections[words["section"]])
        for listed, section in zip(self.header["sections"], self.sections, strict=True):
            listed[3] = xxh3_64_intdigest(section)
        text = json.dumps(self.header).encode()
        start = PREAMBLE.pack(MAGIC, self.version, len(self.body), len(text), xxh3_128_digest(text))
        return start + self.body[PREAMBLE.size :] + text
