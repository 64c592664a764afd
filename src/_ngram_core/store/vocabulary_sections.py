"""Writing the vocabulary: hashed beside an index, and compact in a trie file."""

from collections.abc import Iterator

import numpy as np

from _ngram_core.runtime.arrays import U8
from _ngram_core.store import bucket_sections
from _ngram_core.store.bucket_sections import side_by_side, write_buckets
from _ngram_core.store.compact_vocabulary import pack_vocabulary
from _ngram_core.store.container import ContainerWriter
from _ngram_core.store.hashed_vocabulary import WORDS_PER_BUCKET, place_words
from _ngram_core.store.header import PAYLOAD_BYTES, CompactVocabularyRecord, HashedVocabularyRecord
from _ngram_core.text.spellings import Spellings

# Words offered to a bucket, as a share of its capacity.
LOAD = 0.7


def write_hashed_vocabulary(
    writer: ContainerWriter, spellings: Spellings
) -> HashedVocabularyRecord:
    stream = np.concatenate([spellings.offsets.view(np.uint8), spellings.text])
    return HashedVocabularyRecord(
        size=len(spellings),
        layout="hashed",
        table=write_buckets(writer, "word table", _word_tables(spellings)),
        spellings=write_buckets(writer, "spellings", [side_by_side([stream], PAYLOAD_BYTES)]),
    )


def _word_tables(spellings: Spellings) -> Iterator[U8]:
    """Yield the main table, and then overflow tables until every word has its place."""
    pending, number = np.arange(len(spellings), dtype=np.uint32), 0
    while len(pending):
        size = bucket_sections.buckets_needed(len(pending), WORDS_PER_BUCKET, LOAD)
        buckets, overflowed = bucket_sections.empty_buckets(size), np.zeros(len(pending), np.uint8)
        place_words(spellings.text, spellings.offsets, pending, overflowed, buckets, number)
        pending, number = pending[np.flatnonzero(overflowed)], number + 1
        yield buckets


def write_compact_vocabulary(
    writer: ContainerWriter, spellings: Spellings
) -> CompactVocabularyRecord:
    packed, text_bytes, checksum = pack_vocabulary(spellings.text, spellings.offsets)
    return CompactVocabularyRecord(
        size=len(spellings),
        layout="compact",
        section=writer.add("words", [packed]),
        text_bytes=text_bytes,
        checksum=checksum,
    )
