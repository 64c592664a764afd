"""Trigrams on the Penn Treebank: NLTK cannot hold the large corpus in reasonable time."""

from itertools import count

import pytest

import ngram_fast as ng

nltk = pytest.importorskip("nltk")


@pytest.fixture(scope="module")
def laplace(texts):
    sentences = [line.split() for line in (texts / "penn-train.txt").read_text().splitlines()]
    model = nltk.lm.Laplace(3)
    model.fit(*nltk.lm.preprocessing.padded_everygram_pipeline(3, sentences))
    return model


def test_trie_scoring(builds, laplace, race, figure):
    ours = ng.load(builds.ours("penn-train", 3, "add-one", "trie").path)
    sentences = (builds.texts / "penn-test.txt").read_text().splitlines()

    def peer():
        for sentence in sentences:
            words = ["<s>", "<s>", *sentence.split(), "</s>"]
            sum(laplace.logscore(words[i], words[i - 2 : i]) for i in range(2, len(words)))

    times = race(lambda: [ours.score(sentence) for sentence in sentences], peer, rounds=3)
    per = ours.evaluate(sentences).tokens * 1e-9
    figure("`score`, add-one, `trie`, against NLTK", *times.cells(per, "ns"))


@pytest.mark.parametrize("how", ["plain", "just opened", "top_p"])
@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_sampling(builds, laplace, race, figure, smoothing, how):
    """Every round has a new seed, so it also meets contexts that are not cached yet."""
    path = builds.ours("penn-train", 3, smoothing).path
    words, peer_words = (20_000 if how == "top_p" else 200_000), 2000
    kept_open, seeds = ng.load(path), count()

    def ours():
        model = ng.load(path) if how == "just opened" else kept_open
        drawn = 0
        for tokens in model.sample_tokens(
            words, seed=next(seeds), top_p=0.9 if how == "top_p" else None
        ):
            drawn += len(tokens) + (len(tokens) < 200)
            if drawn >= words:
                return

    def peer():
        # Past the end of a sentence NLTK backs off to its slowest case, so it starts anew.
        context = ["<s>", "<s>"]
        for _ in range(peer_words):
            word = laplace.generate(text_seed=context, random_seed=next(seeds))
            context = ["<s>", "<s>"] if word == "</s>" else [context[1], word]

    times = race(ours, peer, rounds=5)
    times.peer *= words / peer_words
    figure(f"`sample`, {smoothing}, {how}, against NLTK", *times.cells(words * 1e-6, "µs"))
