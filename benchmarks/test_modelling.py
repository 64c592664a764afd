"""The other estimators, and classes."""

from functools import partial

import pytest

import ngram_fast as ng

ESTIMATORS = "good-turing", "witten-bell", "absolute", "interpolated", "stupid-backoff"


@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
def test_estimators(texts, race, figure):
    """Without the trie, whose build would hide any difference."""
    train = partial(ng.train, texts / "train.txt", 3, storage="index")
    races = [race(partial(train, name), partial(train, "kneser-ney"), 2) for name in ESTIMATORS]
    slowest = max(races, key=lambda times: times.ours / times.peer)
    figure("Training with the slowest other estimator, against Kneser-Ney", *slowest.cells(1, "s"))


def test_inducing_classes(texts, race, figure):
    text = texts / "penn-train.txt"
    times = race(lambda: ng.train_classes(text), lambda: ng.train(text, 5, "kneser-ney"), rounds=3)
    figure("Training 200 classes, against a word 5-gram", *times.cells(1, "s"))


@pytest.mark.parametrize(
    "sizes", [(200,), (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)], ids=len
)
def test_classes_in_a_mixture(texts, figure, sizes):
    train, valid, test = (texts / f"penn-{part}.txt" for part in ("train", "valid", "test"))
    words = ng.train(train, 5, "kneser-ney", "index")
    classes = [ng.train_classes(train, 5, n, storage="index", seed=n) for n in sizes]
    found, alone = ng.mix([words, *classes], tune_on=valid).perplexity(test), words.perplexity(test)
    name = f"Perplexity with {len(sizes)} class model{'s' * (len(sizes) > 1)}, against none"
    figure(name, f"{found:.1f}", f"{alone:.1f}", f"{found / alone - 1:+.1%}")
