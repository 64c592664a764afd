"""Our reader of marisa's bytes, held against the marisa-trie package."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marisa_trie import LABEL_ORDER, WEIGHT_ORDER, BinaryTrie

import ngram_fast as ng
from _ngram_core.store import trie_sections
from _ngram_core.store.linked_marisa import list_keys
from _ngram_core.store.stores import open_trie
from _ngram_core.store.trie_listing import key_id, shard_entries
from tests.corpora import corpora, queries, train
from tests.raw_files import RawFile, key_words


def reader_of(path):
    parts = ng.load(path)._parts()
    return open_trie(parts.container, parts.record.trie, parts.record.ngrams, ["counts"])


@pytest.fixture(scope="module")
def wordy(tmp_path_factory, corpus):
    """Its codes have up to three bytes, and its commonest contexts span several shards."""
    lines = corpus + [f"w1 x{i} w{i % 7}" for i in range(26_000)]
    path = tmp_path_factory.mktemp("trie") / "model.ngf"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trie_sections, "NGRAMS_PER_SHARD", 9000)
        train(lines, 3, "kneser-ney", "trie", output=path)
    return path, lines


def test_the_package_maps_each_shard_and_finds_the_same_keys_and_ids(wordy):
    raw, ours = RawFile(wordy[0].read_bytes()), reader_of(wordy[0])
    assert ours.shard_count > 10
    listed = []
    for number, marisa in enumerate(raw.marisa_tries()):
        theirs = BinaryTrie().map(marisa)
        ids = dict(theirs.iteritems())
        assert {key: key_id(ours, number, key) for key in ids} == ids
        assert sorted(ids.values()) == list(range(len(ids)))
        for key in list(ids)[::5]:
            for other in key + b"\x03", key[:-1] + bytes([key[-1] ^ 1]):
                assert key_id(ours, number, other) == theirs.get(other)
        first_key = raw.first_keys()[number]
        ngrams = [words for key in ids if key >= first_key and (words := key_words(key))]
        orders, last_words, *_ = shard_entries(ours, number)
        assert list(zip(orders, last_words, strict=True)) == [(len(n), n[-1]) for n in ngrams]
        listed += ngrams
    model = ng.load(wordy[0])
    sentences = [[1, *map(model.vocabulary.index, line.split()), 2] for line in wordy[1]]
    expected = {
        tuple(ids[i : i + n]) for ids in sentences for n in (1, 2, 3) for i in range(len(ids))
    }
    assert listed == sorted(expected | {(0,)})


def test_threads_that_meet_at_a_shard_s_first_use(wordy):
    path, lines = wordy
    asked = lines[::40]
    expected = ng.load(path).convert("index").score_batch(asked).tolist()
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            model = ng.load(path)
            for scores in pool.map(model.score_batch, [asked] * 4, [1] * 4):
                assert scores.tolist() == expected


@given(corpora, queries, st.integers(1, 5), st.integers(1, 12), st.booleans())
def test_every_query_agrees_with_the_index_wherever_shards_are_cut(
    sentences, query, order, ngrams_per_shard, counting
):
    smoothing = "add-one" if counting else "witten-bell"
    index = train(sentences, order, smoothing, "index")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trie_sections, "NGRAMS_PER_SHARD", ngrams_per_shard)
        trie, both = (train(sentences, order, smoothing, storage) for storage in ("trie", "both"))
    every_word = np.arange(len(index.vocabulary))
    for words in query, sentences[0]:
        assert trie.token_scores(words) == index.token_scores(words)
        ours, theirs = trie.start(), index.start()
        for i, word in enumerate(words, 1):
            (found, ours), (expected, theirs) = trie.step(ours, word), index.step(theirs, word)
            assert found == expected
            batches = trie.step_batch(ours, every_word), index.step_batch(theirs, every_word)
            assert batches[0][0].tolist() == batches[1][0].tolist()
            for model in trie, both:
                assert (
                    model.distribution(words[:i]).tolist() == index.distribution(words[:i]).tolist()
                )


@pytest.mark.parametrize("successors", [15, 16, 17, 55, 56, 57, 113, 191, 192, 193, 256, 700])
def test_contexts_with_any_number_of_successors(successors):
    """Runs in the shape cross its words, and blocks lie on either side of being dense."""
    lines = [f"c{i} s{j}" for i in range(3) for j in range(successors) for _ in range(1 + j % 3)]
    model = train(lines, 2, storage="trie")
    for i, j in product(range(4), range(successors + 1)):
        assert model.count(f"c{i} s{j}") == (i < 3 and j < successors) * (1 + j % 3)


def test_words_that_differ_only_late_or_in_length():
    rng = random.Random(0)
    words = {"a" * rng.randrange(1, 40) + rng.choice(["", "\0", "b", "é"]) for _ in range(400)}
    known, others = sorted(words)[::2], sorted(words)[1::2]
    vocabulary = train([known], 1, storage="trie").vocabulary
    assert sorted(vocabulary[3:]) == known
    assert [vocabulary[vocabulary.index(word)] for word in known] == known
    assert not any(word in vocabulary for word in [*others, ""])


@given(
    st.sets(
        st.lists(st.sampled_from([b"a", b"\0", b"long run", b"\xff"]), max_size=6).map(b"".join)
    ),
    st.integers(1, 3),
    st.sampled_from([LABEL_ORDER, WEIGHT_ORDER]),
)
def test_listing_a_trie_with_links_gives_the_package_s_keys_and_ids(keys, num_tries, order):
    theirs = BinaryTrie(sorted(keys), num_tries=num_tries, binary=True, order=order)
    text, bounds, ids = list_keys(theirs.tobytes(), 1000, 1 << 20)
    listed = [(text[bounds[i] : bounds[i + 1]].tobytes(), ids[i]) for i in range(len(ids))]
    assert listed == theirs.items()
