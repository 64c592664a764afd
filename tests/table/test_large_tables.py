"""Sizes at which the stores change shape: shards, overflow tables, wide codes and wide fields."""

import io
from collections import Counter

import numpy as np
import pytest

import ngram_fast as ng
from _ngram_core.store import trie_sections as trie
from tests.corpora import train


def test_the_stores_agree_on_real_text(penn):
    asked = penn["valid"] + penn["train"][::10]
    for smoothing in "add-one", "kneser-ney":
        first, *others = (train(penn["train"], 4, smoothing, s) for s in ("index", "trie", "both"))
        for model in others:
            assert model.score_batch(asked).tolist() == first.score_batch(asked).tolist()
            for context in "<s>", "the", "of the", "<unk>", "N N to", "pierre":
                assert model.distribution(context).tolist() == first.distribution(context).tolist()


@pytest.mark.parametrize("keys", [1, 7, 100])
def test_contexts_that_span_shards(keys, corpus, monkeypatch):
    monkeypatch.setattr(trie, "NGRAMS_PER_SHARD", keys)
    sharded, index = (train(corpus[:200], 3, "kneser-ney", s) for s in ("trie", "index"))
    for word in index.vocabulary:
        assert sharded.distribution([word]).tolist() == index.distribution([word]).tolist()


def test_millions_of_words(storage):
    lines = [f"{i} {i + 1} {i + 2} x {i + 3}" for i in range(0, 2_100_000, 4)]
    model = ng.train(lines, 2, storage=storage)
    size = 2_100_000 + 3
    assert len(model.vocabulary) == size + 1
    expected = np.log10([2 / (len(lines) + size), 2 / (1 + size)]) @ [2, 4]
    assert model.score_batch(lines[::7]) == pytest.approx(np.full(75_000, expected), abs=1e-10)
    assert model.count("999998 x") == model.count("x 999999") == 1
    assert np.count_nonzero(model.distribution("x") > model.logprob("x", "x")) == len(lines)


def test_no_look_up_finds_an_ngram_that_is_not_there():
    rng = np.random.default_rng(0)
    seen = rng.integers(600, size=(120_000, 2)).tolist()
    model = ng.train([f"{a} {b}" for a, b in seen], 2, storage="index")
    counts = Counter(map(tuple, seen))
    for a in range(600):
        row = 10 ** model.distribution([str(a)])
        found = np.rint(row / row[0] - 1)[[model.vocabulary.index(str(b)) for b in range(600)]]
        assert found.tolist() == [counts[a, b] for b in range(600)]


@pytest.mark.parametrize("scale", [1, 2**10 + 1, 2**17 + 1])
def test_many_different_and_huge_counts(scale, storage):
    lines = [f"a{i} b{i}\t{(i + 1) * scale}\n" for i in range(70_000)]
    model = ng.train(io.StringIO("".join(lines)), 2, storage=storage, counts=True)
    for i in range(0, 70_000, 997):
        assert model.count(f"a{i}") == model.count(f"a{i} b{i}") == (i + 1) * scale
        expected = ((i + 1) * scale + 1) / ((i + 1) * scale + 140_002)
        assert 10 ** model.logprob(f"b{i}", f"a{i}") == pytest.approx(expected, rel=1e-12)
