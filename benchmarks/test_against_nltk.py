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


def test_scoring(builds, laplace, race, figure):
    ours = ng.load(builds.ours("penn-train", 3, "add-one").path)
    sentences = (builds.texts / "penn-test.txt").read_text().splitlines()

    def peer():
        for sentence in sentences:
            words = ["<s>", "<s>", *sentence.split(), "</s>"]
            sum(laplace.logscore(words[i], words[i - 2 : i]) for i in range(2, len(words)))

    times = race(lambda: [ours.score(sentence) for sentence in sentences], peer, rounds=3)
    per = ours.evaluate(sentences).tokens * 1e-9
    figure("`score` with an add-one trigram, against NLTK", *times.cells(per, "ns"))


@pytest.mark.parametrize(
    ("model", "smoothing", "top_p"),
    [
        ("an add-one trigram", "add-one", None),
        ("a Kneser-Ney trigram", "kneser-ney", None),
        ("a Kneser-Ney trigram and `top_p=0.9`", "kneser-ney", 0.9),
    ],
)
def test_sampling(builds, laplace, race, figure, model, smoothing, top_p):
    """Every round opens the file again, so that it starts with nothing in the caches."""
    path = builds.ours("penn-train", 3, smoothing).path
    words, peer_words, seeds = (20_000 if top_p else 200_000), 2000, count()

    def ours():
        drawn = 0
        for tokens in ng.load(path).sample_tokens(words, seed=next(seeds), top_p=top_p):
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
    figure(f"`sample` with {model}, against NLTK", *times.cells(words * 1e-6, "µs"))
