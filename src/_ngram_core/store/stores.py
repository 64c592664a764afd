"""From a file's sections to the core's vocabulary, index and trie."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from _ngram_core.runtime.arrays import F64
from _ngram_core.store.buckets import BucketSection
from _ngram_core.store.container import Container
from _ngram_core.store.hashed_vocabulary import HashedVocabulary
from _ngram_core.store.index import Index
from _ngram_core.store.layout import Json
from _ngram_core.store.marisa_vocabulary import MarisaVocabulary
from _ngram_core.store.trie import Trie
from _ngram_core.store.trie_column import Encoding
from _ngram_core.store.vocabulary import Vocabulary
from _ngram_core.table.start_logprobs import StartLogprobs, record_type


def open_buckets(container: Container, spec: Json) -> BucketSection:
    data = container.unchecked(spec["section"])
    return BucketSection(data, spec["salt"], container.file, spec["tiers"])


def open_start_logprobs(container: Container) -> StartLogprobs | None:
    if (spec := container.header.get("start")) is None:
        return None
    data = container.snapshot(spec["section"])
    return StartLogprobs(np.frombuffer(data, record_type(spec["order"])))


def open_vocabulary(container: Container, spec: Json) -> Vocabulary:
    if spec["layout"] == "marisa":
        return MarisaVocabulary(
            spec["size"],
            spec["id_width"],
            lambda: container.snapshot(spec["section"]),
            container.file,
        )
    if spec["layout"] != "hashed":
        raise ValueError("the vocabulary has an unknown layout")
    return HashedVocabulary(
        spec["size"],
        open_buckets(container, spec["table"]),
        open_buckets(container, spec["spellings"]),
    )


def open_index(container: Container, specs: list[Json], sizes: list[int]) -> Index:
    def field(spec: Json) -> tuple[int, int, F64 | None]:
        number = spec["codebook"]
        codebook = None if number is None else np.frombuffer(container.checked(number))
        return spec["offset"], spec["width"], codebook

    levels = []
    for size, spec in zip(sizes, specs, strict=True):
        value = field(spec["value"])
        weight = value if spec["weight"] == spec["value"] else field(spec["weight"])
        levels.append((size, open_buckets(container, spec), spec["lanes"], value, weight))
    return Index(sizes[0], levels)


def open_trie(container: Container, spec: Json, vocabulary_size: int, names: Sequence[str]) -> Trie:
    """`names` are the columns of values and weights. With none, it only lists successors."""
    table = np.frombuffer(container.snapshot(spec["table"]), np.uint64)
    ends, checksums, key_starts = table.reshape(3, -1)
    shards = container.unchecked(spec["shards"])
    sizes = struct.Struct(f"<{1 + len(spec['columns'])}Q")

    def fetch_shard(number: int) -> list[memoryview]:
        data = container.check(shards[ends[number] : ends[number + 1]], int(checksums[number + 1]))
        bounds = accumulate(sizes.unpack_from(data), initial=sizes.size)
        marisa, *columns = (data[start:stop] for start, stop in pairwise(bounds))
        # Marisa follows offsets without checking them, and would crash if they changed under it.
        return [container.file.snapshot(marisa), *columns]

    def encoding(part: int, column: Json) -> Encoding:
        if "codebook" not in column:
            return Encoding(part, column["bits"], None, None)
        codebook = np.frombuffer(container.checked(column["codebook"]))
        return Encoding(
            part, column["bits"], codebook, np.array(column["codebook_starts"] or [0], np.uint64)
        )

    encodings = {
        column["name"]: encoding(part, column)
        for part, column in enumerate(spec["columns"], 1)
        if column["name"] in names
    }
    first_keys = bytes(container.checked(spec["first_keys"]))
    value = weight = Encoding(0, 0, None, None)
    if names:
        value, weight = encodings[names[0]], encodings[names[-1]]
    return Trie(first_keys, key_starts, fetch_shard, value, weight, vocabulary_size, container.file)
