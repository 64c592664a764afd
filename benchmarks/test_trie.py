"""Models with `storage="trie"` against KenLM's tries, and `count` against tokengrams."""

import random

import numpy as np
import pytest

import ngram_fast as ng
from benchmarks.peers import base_scores, kenlm_model, one_by_one, require_same_scores, steps

kenlm = pytest.importorskip("kenlm")

EIGHT_BITS = "-a", "22", "-q", "8", "-b", "8", "trie"
texts = pytest.mark.parametrize("text", ["train", "second-train"])


def where(text):
    return "" if text == "train" else ", on the second text"


def eight_bits(builds, text):
    options = "--order=5", "--smoothing=kneser-ney", "--storage=trie", "--quantize=8"
    ours = builds.command(f"{text}-8-bit.ngf", "train", builds.texts / f"{text}.txt", *options)
    return ours, builds.build_binary(text, 5, *EIGHT_BITS)


@texts
def test_eight_bits(builds, race, figure, text):
    files, sentences = eight_bits(builds, text), builds.held_out(text)
    ours, peer = ng.load(files[0].warm()), kenlm_model(files[1].path)
    exact = ng.load(builds.ours(text, 5, "kneser-ney").warm())
    # The two tools round differently, so each is held against the model that it rounded.
    assert sum(one_by_one(ours, sentences)) == pytest.approx(
        exact.score_batch(sentences).sum(), 1e-3
    )
    assert sum(one_by_one(peer, sentences)) == pytest.approx(
        exact.score_batch(sentences).sum(), 5e-3
    )
    per = exact.evaluate(sentences).tokens * 1e-9
    times = race(lambda: one_by_one(ours, sentences), lambda: one_by_one(peer, sentences), 5)
    name = f"an 8-bit 5-gram trie{where(text)}, against KenLM's"
    figure(f"`score` with {name}", *times.cells(per, "ns"))
    sizes = (f"{build.size / 1e6:,.0f} MB" for build in files)
    figure(f"Size of {name}", *sizes, f"{files[0].size / files[1].size:.2f} times")

    split = [[*sentence.split(), "</s>"] for sentence in sentences]
    times = race(lambda: steps(ours, split), lambda: base_scores(kenlm, peer, split), 3)
    figure(f"`step` with {name} `BaseScore`", *times.cells(per, "ns"))
    times = race(lambda: ours.score_batch(sentences, 2), lambda: ours.score_batch(sentences, 1))
    name = f"`score_batch` with that trie{where(text)}, on two threads against one"
    figure(name, *times.cells(per, "ns"))
    if text == "train":
        found, expected = (model.perplexity(sentences) for model in (ours, exact))
        cells = f"{found:.2f}", f"{expected:.2f}", f"{found / expected - 1:+.2%}"
        figure("Perplexity with that trie, against the unrounded model", *cells)


@texts
def test_add_one(builds, race, figure, text):
    """KenLM cannot train add-one, so its trigram has the same n-grams with other numbers."""
    built, sentences = builds.ours(text, 3, "add-one", "trie"), builds.held_out(text)
    ours, peer = ng.load(built.warm()), kenlm_model(builds.build_binary(text, 3, "trie").path)
    index = ng.load(builds.ours(text, 3, "add-one").path)
    assert ours.score_batch(sentences).tolist() == index.score_batch(sentences).tolist()
    same_model = ng.load(builds.lmplz(text, 3).path, storage="trie")
    require_same_scores(same_model, peer, sentences)
    times = race(lambda: one_by_one(ours, sentences), lambda: one_by_one(peer, sentences), 5)
    name = f"an add-one trigram trie{where(text)}"
    per = ours.evaluate(sentences).tokens * 1e-9
    figure(f"`score` with {name}, against KenLM's plain trie", *times.cells(per, "ns"))
    figure(f"Bytes per n-gram in {name}", f"{built.size / sum(ours.info()['ngrams']):.2f}")


@texts
def test_count(builds, race, figure, text):
    """Both sides are given ids. Half the 5-grams are in the text, and half are held out."""
    tokengrams = pytest.importorskip("tokengrams")
    model = ng.load(builds.ours(text, 5, "kneser-ney").warm())
    ids = {word: number for number, word in enumerate(model.vocabulary)}

    def encoded(lines):
        return [[ids.get(word, 0) for word in [*line.split(), "</s>"]] for line in lines]

    known = encoded((builds.texts / f"{text}.txt").read_text("utf-8").splitlines())
    np.fromiter((token for line in known for token in line), "<u4").tofile(
        tokens := builds.folder / "tokens"
    )
    peer = tokengrams.InMemoryIndex.from_token_file(str(tokens), vocab=max(len(ids), 2**16 + 1))
    draw, ngrams = random.Random(0), []
    for lines in known, encoded(builds.held_out(text)):
        for line in draw.choices([line for line in lines if len(line) >= 5], k=50_000):
            ngrams.append(line[(start := draw.randrange(len(line) - 4)) : start + 5])
    draw.shuffle(ngrams)
    ngrams = [list(ngram) for ngram in ngrams]
    assert list(map(model.count, ngrams)) == list(map(peer.count, ngrams))
    times = race(
        lambda: [model.count(ngram) for ngram in ngrams],
        lambda: [peer.count(ngram) for ngram in ngrams],
        3,
    )
    name = f"`count` of a 5-gram{where(text)}, against tokengrams"
    figure(name, *times.cells(len(ngrams) * 1e-9, "ns"))
