from itertools import zip_longest

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer

kenlm = pytest.importorskip("kenlm")

HELD_OUT = {"train": "heldout.txt", "penn-train": "penn-test.txt"}
pytestmark = pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
orders = pytest.mark.parametrize("order", [3, 5])


def contenders(builds, text, order, smoothing):
    """Both models, the held-out sentences, and the seconds that make a nanosecond a token."""
    config = kenlm.Config()
    # Its quickest way to score: a private copy in huge pages.
    config.load_method = kenlm.LoadMethod.READ
    peer = kenlm.Model(str(builds.kenlm(text, order).path), config)
    ours = ng.load(builds.ours(text, order, smoothing).warm())
    sentences = (builds.texts / HELD_OUT[text]).read_text(encoding="utf-8").splitlines()
    return ours, peer, sentences, ours.evaluate(sentences).tokens * 1e-9


def one_by_one(model, sentences):
    return [model.score(sentence) for sentence in sentences]


@orders
@pytest.mark.parametrize("text", HELD_OUT)
def test_score(builds, race, figure, text, order, smoothing):
    ours, peer, sentences, per = contenders(builds, text, order, smoothing)
    times = race(
        lambda: [ours.score(sentence) for sentence in sentences],
        lambda: [peer.score(sentence) for sentence in sentences],
    )
    where = "" if text == "train" else ", Penn Treebank"
    figure(f"`score`{where}, {order}-gram {smoothing}", *times.cells(per, "ns"))


@orders
def test_batch(builds, race, figure, order, smoothing):
    ours, peer, sentences, per = contenders(builds, "train", order, smoothing)
    times = race(lambda: ours.score_batch(sentences, 1), lambda: one_by_one(peer, sentences))
    figure(f"`score_batch`, one thread, {order}-gram {smoothing}", *times.cells(per, "ns"))


@orders
def test_two_threads(builds, race, figure, order, smoothing):
    ours, _, sentences, per = contenders(builds, "train", order, smoothing)
    times = race(lambda: ours.score_batch(sentences, 2), lambda: ours.score_batch(sentences, 1))
    figure(f"two threads against one, {order}-gram {smoothing}", *times.cells(per, "ns"))


@orders
def test_step(builds, race, figure, order, smoothing):
    ours, peer, sentences, per = contenders(builds, "train", order, smoothing)
    split = [[*sentence.split(), "</s>"] for sentence in sentences]

    def step(model=ours):
        for words in split:
            state = model.start()
            for word in words:
                _, state = model.step(state, word)

    times = race(step, lambda: base_scores(kenlm, peer, split))
    figure(f"`step`, {order}-gram {smoothing}", *times.cells(per, "ns"))


def base_scores(module, model, split):
    state, after = module.State(), module.State()
    for words in split:
        model.BeginSentenceWrite(state)
        for word in words:
            _ = model.BaseScore(state, word, after)
            state, after = after, state


@orders
@pytest.mark.parametrize("call", ["BaseScore", "score", "step_batch"])
def test_embedded(builds, race, figure, order, smoothing, call):
    ours, peer, sentences, per = contenders(builds, "train", order, smoothing)
    split = [[*sentence.split(), "</s>"] for sentence in sentences]
    if call == "step_batch":
        # The few huge sentences would be batches of one.
        split = [words[:60] for words in split]
        per = sum(map(len, split)) * 1e-9
    compatible = layer.Model(ours.path, layer.Config(layer.LoadMethod.READ))
    if call == "score":
        times = race(lambda: one_by_one(compatible, sentences), lambda: one_by_one(peer, sentences))
    elif call == "BaseScore":
        times = race(
            lambda: base_scores(layer, compatible, split),
            lambda: base_scores(kenlm, peer, split),
            4,
        )
    else:
        groups = in_step(ours, split)

        def step_batches():
            for columns in groups:
                states = ours.pack_states([ours.start()])
                for words in columns:
                    _, states = ours.step_batch(states[: len(words)], words)

        times = race(step_batches, lambda: base_scores(kenlm, peer, split), 4)
    where = "" if call == "step_batch" else "the kenlm layer's "
    figure(f"{where}`{call}`, {order}-gram {smoothing}", *times.cells(per, "ns"))


def in_step(model, split):
    """Groups of 1,000 sentences, each as the ids of its first words, its second words and so on."""
    ids = {word: number for number, word in enumerate(model.vocabulary)}
    by_length = sorted(split, key=len, reverse=True)
    return [
        [
            np.array([ids.get(word, 0) for word in column if word])
            for column in zip_longest(*by_length[start : start + 1000])
        ]
        for start in range(0, len(split), 1000)
    ]


@pytest.mark.parametrize("count", [1, 10_000])
def test_open_and_score(builds, race, figure, smoothing, count):
    sentences = (builds.texts / "heldout.txt").read_text(encoding="utf-8").splitlines()[:count]
    ours, peer = builds.ours("train", 5, smoothing), builds.kenlm("train", 5)
    our_path, peer_path = ours.warm(), peer.warm()
    times = race(
        lambda: one_by_one(ng.load(our_path), sentences),
        lambda: one_by_one(kenlm.Model(peer_path), sentences),
    )
    figure(f"open the 5-gram and score {count:,}, {smoothing}", *times.cells(1e-3, "ms"))
