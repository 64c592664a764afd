"""The default storage against KenLM's probing model."""

from itertools import zip_longest

import pytest

import ngram_fast as ng
from benchmarks.peers import base_scores, kenlm_model, one_by_one, require_same_scores, steps
from ngram_fast.compat import kenlm as layer

kenlm = pytest.importorskip("kenlm")


def contenders(builds, order=5, smoothing="kneser-ney", text="train"):
    """Both models, the held-out sentences, and the seconds that make a nanosecond a token."""
    peer = kenlm_model(builds.kenlm(text, order).path)
    ours = ng.load(builds.ours(text, order, smoothing).warm())
    sentences = builds.held_out(text)
    if (smoothing, text) == ("kneser-ney", "train"):
        require_same_scores(ours, peer, sentences[:2000])
    return ours, peer, sentences, ours.evaluate(sentences).tokens * 1e-9


def with_ends(sentences):
    return [[*sentence.split(), "</s>"] for sentence in sentences]


MODELS = {
    "a 5-gram": {},
    "a trigram": {"order": 3},
    "an add-one 5-gram": {"smoothing": "add-one"},
    "a small 5-gram, on the Penn Treebank": {"text": "penn-train"},
}


@pytest.mark.parametrize("model", MODELS)
def test_score(builds, race, figure, model):
    ours, peer, sentences, per = contenders(builds, **MODELS[model])
    times = race(lambda: one_by_one(ours, sentences), lambda: one_by_one(peer, sentences))
    figure(f"`score` with {model}, against KenLM", *times.cells(per, "ns"))


def test_batch(builds, race, figure):
    ours, peer, sentences, per = contenders(builds)
    times = race(lambda: ours.score_batch(sentences, 1), lambda: one_by_one(peer, sentences))
    figure("`score_batch` on one thread, against KenLM's `score`", *times.cells(per, "ns"))
    times = race(lambda: ours.score_batch(sentences, 2), lambda: ours.score_batch(sentences, 1))
    figure("`score_batch` on two threads, against one", *times.cells(per, "ns"))


@pytest.mark.parametrize("model", ["a 5-gram", "a trigram"])
def test_step(builds, race, figure, model):
    ours, peer, sentences, per = contenders(builds, **MODELS[model])
    split = with_ends(sentences)
    times = race(lambda: steps(ours, split), lambda: base_scores(kenlm, peer, split))
    figure(f"`step` with {model}, against KenLM's `BaseScore`", *times.cells(per, "ns"))


def test_the_kenlm_layer(builds, race, figure):
    ours, peer, sentences, per = contenders(builds)
    compatible = layer.Model(ours.path, layer.Config(layer.LoadMethod.READ))
    times = race(lambda: one_by_one(compatible, sentences), lambda: one_by_one(peer, sentences))
    figure("The kenlm layer's `score`, against KenLM's", *times.cells(per, "ns"))
    split = with_ends(sentences)
    times = race(
        lambda: base_scores(layer, compatible, split), lambda: base_scores(kenlm, peer, split), 4
    )
    figure("The kenlm layer's `BaseScore`, against KenLM's", *times.cells(per, "ns"))


def test_step_batch(builds, race, figure):
    """Both sides are given strings, and look them up while they are timed."""
    ours, peer, sentences, _ = contenders(builds)
    # The few huge sentences would be batches of one.
    split = sorted((words[:60] for words in with_ends(sentences)), key=len, reverse=True)
    groups = [
        [list(filter(None, column)) for column in zip_longest(*split[start : start + 1000])]
        for start in range(0, len(split), 1000)
    ]

    def step_batches():
        for columns in groups:
            states = ours.pack_states([ours.start()])
            for words in columns:
                _, states = ours.step_batch(states[: len(words)], words)

    times = race(step_batches, lambda: base_scores(kenlm, peer, split), 4)
    per = sum(map(len, split)) * 1e-9
    figure("`step_batch`, against KenLM's `BaseScore`", *times.cells(per, "ns"))


@pytest.mark.parametrize("count", [1, 10_000])
def test_open_and_score(builds, race, figure, count):
    """KenLM gets whichever way of loading is quickest for the job."""
    sentences = builds.held_out("train")[:count]
    ours, peer = builds.ours("train", 5, "kneser-ney").warm(), builds.kenlm("train", 5).warm()
    races = [
        race(
            lambda: one_by_one(ng.load(ours), sentences),
            lambda method=method: one_by_one(kenlm_model(peer, method), sentences),
            rounds=15,
        )
        for method in ("LAZY", "POPULATE_OR_LAZY")
    ]
    what = "one sentence" if count == 1 else f"{count:,} sentences"
    name = f"Opening a model and scoring {what}, against KenLM"
    figure(name, *min(races, key=lambda times: times.peer).cells(1e-3, "ms"))
