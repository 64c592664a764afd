"""Sizes at which the stores change shape: shards, tiers, wide codes and wide fields."""

import io
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.job import Job
from ngram_fast.smoothing.registry import choose_estimator
from ngram_fast.store import trie
from ngram_fast.store.container import Container
from ngram_fast.store.model_file import write_model
from ngram_fast.table.counting import count_ngrams
from ngram_fast.text.corpus import read_corpus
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
    monkeypatch.setattr(trie, "KEYS_PER_SHARD", keys)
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


@pytest.mark.parametrize("scale", [1, 2**20 + 1, 2**34 + 1])
def test_many_different_and_huge_counts(scale, storage):
    job, words = Job(), [f"{i:05}" for i in range(70_000)]
    table = count_ngrams(read_corpus([[words]], "word", job), 2, job)
    levels = [
        replace(level, counts=np.arange(1, len(level) + 1, dtype=np.uint64) * np.uint64(scale))
        for level in table.levels
    ]
    table = choose_estimator("add-one")(replace(table, levels=levels), job)
    write_model(file := io.BytesIO(), table, {"unit": "word"}, storage, job)
    model = ng.Model(Container.copy_of(file.getvalue(), "test"), None)
    for i in range(0, 69_999, 997):
        assert model.count([words[i]]) == (i + 4) * scale
        assert model.count(words[i : i + 2]) == (i + 2) * scale
