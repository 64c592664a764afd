"""Inputs and calls unlike those of the other benchmarks, each beside its nearest peer."""

import random
import re
import shutil
import subprocess
import sys
import time
from collections import deque
from functools import partial

import pytest

import ngram_fast as ng
from _ngram_core.query.id_space import tokens_of
from benchmarks import corpus
from benchmarks.test_scoring import base_scores
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder
from tests.c_api import compiled_examples

kenlm = pytest.importorskip("kenlm")
pytestmark = pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
# The kenlm package is compiled for no higher order.
PEER_ORDER = 6


def penn(texts, part):
    return (texts / f"penn-{part}.txt").read_text().splitlines()


def words_of(lines):
    return " ".join(lines).split()


def kneser_ney(lines, order=3, **options):
    return ng.train(lines, order, "kneser-ney", **options)


def foreign(package, texts, order, **options):
    if not shutil.which("apt-get"):
        pytest.skip("the text comes from Debian's packages")
    lines = corpus.fortunes(package, texts)
    held_out = len(lines) // 5
    return [kneser_ney(lines[held_out:], order, **options)], lines[:held_out]


def unknown(texts):
    rng = random.Random(0)
    garble = lambda word: word if rng.random() < 0.5 else f"{word}{rng.randrange(999)}"  # noqa: E731
    lines = [" ".join(map(garble, line.split())) for line in penn(texts, "test")]
    return [kneser_ney(penn(texts, "train"))], lines


def mixed(texts):
    lines = penn(texts, "train")
    parts = [kneser_ney(lines[::2]), kneser_ney(lines[1::2])]
    return [ng.mix(parts), *parts], penn(texts, "test")


def usual(texts, lines=list, **options):
    return [kneser_ney(penn(texts, "train"), **options)], lines(penn(texts, "test"))


# Each gives our model and any others that KenLM must score in its place, and the sentences.
CASES = {
    "characters, order 12": lambda texts: (
        [kneser_ney(penn(texts, "train"), n, unit="char") for n in (12, PEER_ORDER)],
        penn(texts, "test")[:1000],
    ),
    "characters, order 6": partial(usual, lines=lambda lines: lines[:1000], order=6, unit="char"),
    "Russian": lambda texts: foreign("fortunes-ru", texts, 3),
    "Russian, normalised": lambda texts: foreign(
        "fortunes-ru", texts, 3, normalize="lower,punctuation"
    ),
    "Chinese characters": lambda texts: foreign("fortunes-zh", texts, 5, unit="char"),
    "half unknown words": unknown,
    "one-word sentences": partial(usual, lines=words_of),
    "one long sentence": partial(usual, lines=lambda lines: [" ".join(lines)]),
    "pruned": lambda texts: (
        [kneser_ney(penn(texts, "train"), 5).prune(size=200_000)],
        penn(texts, "test"),
    ),
    "mixture of two": mixed,
    "classes": lambda texts: (
        [ng.train_classes(penn(texts, "train")), kneser_ney(penn(texts, "train"))],
        penn(texts, "test"),
    ),
}


@pytest.fixture(scope="module")
def c_score(tmp_path_factory):
    return compiled_examples(tmp_path_factory.mktemp("c_api"))[0]


@pytest.mark.parametrize("case", CASES)
def test_every_interface(benchmark, texts, c_score, figure, tmp_path, case):
    (model, *others), sentences = CASES[case](texts)
    model.save(tmp_path / "model.ngf")
    compatible, peers = layer.Model(tmp_path / "model.ngf"), []
    for other in others or [model]:
        other.to_arpa(tmp_path / "peer.arpa")
        peers.append(kenlm.Model(str(tmp_path / "peer.arpa")))
    # KenLM is given the text already split and normalised.
    split = [tokens_of(model, sentence, literally=True) for sentence in sentences]
    spaced = [" ".join(word.replace(" ", "\u2420") for word in words) for words in split]
    ours, theirs = (
        [[*words, "</s>"] for words in text] for text in (split, map(str.split, spaced))
    )

    def step():
        for words in ours:
            state = model.start()
            for word in words:
                _, state = model.step(state, word)

    calls = {
        "score": lambda: deque(map(model.score, sentences), 0),
        "batch": lambda: model.score_batch(sentences, 1),
        "step": step,
        "BaseScore": lambda: base_scores(layer, compatible, ours),
        "C": lambda: deque(map(partial(c_score, model), spaced), 0),
        "peer": lambda: [deque(map(peer.score, spaced), 0) for peer in peers],
        "peer's steps": lambda: [base_scores(kenlm, peer, theirs) for peer in peers],
    }
    rounds = benchmark.pedantic(lambda: [list(map(seconds, calls.values())) for _ in range(7)])
    per = sum(map(len, ours)) * 1e-9
    times = {name: min(row) / per for name, *row in zip(calls, *rounds, strict=True)}
    for name, mine, peer in (
        ("`score`", "score", "peer"),
        ("`score_batch`", "batch", "peer"),
        ("`step`", "step", "peer's steps"),
        ("the kenlm layer's `BaseScore`", "BaseScore", "peer's steps"),
        # The example splits at spaces, so it cannot pass a space as a token.
        *[("the C API's example", "C", "peer")] * (model.unit == "word"),
    ):
        cells = (
            f"{times[mine]:.0f} ns",
            f"{times[peer]:.0f} ns",
            f"{times[peer] / times[mine]:.2f}x",
        )
        figure(f"{case}: {name}", *cells)


def test_normalising_against_a_peer_that_must_too(texts, race, figure, tmp_path):
    (model,), sentences = CASES["Russian, normalised"](texts)
    model.to_arpa(tmp_path / "peer.arpa")
    peer, tokens = kenlm.Model(str(tmp_path / "peer.arpa")), re.compile(r"\w+|\S").findall
    times = race(
        lambda: [model.score(sentence) for sentence in sentences],
        lambda: [peer.score(" ".join(tokens(sentence.lower()))) for sentence in sentences],
    )
    per = model.evaluate(sentences).tokens * 1e-9
    figure(
        "Russian, normalised: `score`, against KenLM after `lower` and `re`",
        *times.cells(per, "ns"),
    )


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def test_the_command_on_one_line(builds, race, figure):
    if not shutil.which("query"):
        pytest.skip("query is not on PATH")
    peer, ours = builds.kenlm("train", 3).warm(), builds.ours("train", 3, "kneser-ney").warm()
    run = partial(subprocess.run, input=b"one line\n", capture_output=True, check=True)
    times = race(
        lambda: run([sys.executable, "-m", "ngram_fast", "score", ours]),
        lambda: run(["query", "-v", "sentence", peer]),
    )
    figure("`ngram-fast score` on one line, against `query`", *times.cells(1e-3, "ms"))


@pytest.mark.parametrize("code", ["import ngram_fast", "from ngram_fast import load"])
def test_importing(race, figure, code):
    run = lambda code: subprocess.run([sys.executable, "-c", code], check=True)  # noqa: E731
    times = race(lambda: run(f"import numpy; {code}"), lambda: run("import numpy"))
    cells = *times.cells(1e-3, "ms")[:2], f"{times.ours / times.peer:.2f} of it"
    figure(f"numpy and then `{code}`, against numpy alone", *cells)


def test_training_on_a_tiny_text(texts, race, figure, tmp_path):
    if not shutil.which("lmplz"):
        pytest.skip("lmplz is not on PATH")
    (text := tmp_path / "text").write_text("\n".join(penn(texts, "train")[:100]))
    command = [
        "lmplz",
        "-o3",
        "-S100M",
        "--vocab_estimate=10000",
        "--discount_fallback",
        "--text",
        text,
        "--arpa",
        tmp_path / "arpa",
    ]
    times = race(
        lambda: kneser_ney(text), lambda: subprocess.run(command, capture_output=True, check=True)
    )
    figure("`train` on 100 lines, against `lmplz`", *times.cells(1e-3, "ms"))


@pytest.mark.parametrize("kind", ["add-one", "kneser-ney", "kneser-ney, `index`", "mixture"])
def test_generating_from_a_large_vocabulary(benchmark, builds, figure, kind):
    """KenLM cannot. Its nearest is a `BaseScore` for every word, which takes over 100 ms."""
    smoothing = "add-one" if kind == "add-one" else "kneser-ney"
    model = ng.load(builds.ours("train", 3, smoothing).warm())
    if kind == "mixture":
        model = ng.mix([model, kneser_ney(penn(builds.texts, "train"))])
    elif "index" in kind:
        model = model.convert("index")
    with open(builds.texts / "heldout.txt", encoding="utf-8") as file:
        contexts = [next(file).split()[:3] for _ in range(200)]

    def sample(**options):
        return sum(
            len(words) + 1 for words in model.sample_tokens(20, max_length=20, seed=0, **options)
        )

    def measure():
        for name, work in (
            ("`predict`", lambda: len(list(map(model.predict, contexts)))),
            (
                "`predict` with a prefix",
                lambda: len([model.predict(c[:2], 10, c[-1][:2]) for c in contexts]),
            ),
            ("`sample`", sample),
            ("`sample` with `top_k`", partial(sample, top_k=40)),
            ("`sample` with `top_p`", partial(sample, top_p=0.9)),
        ):
            started = time.perf_counter()
            count = work()
            each = (time.perf_counter() - started) / count
            figure(f"454,000 words, {kind}: {name}, just opened", f"{each * 1e6:,.0f} µs")

    benchmark.pedantic(measure)


def test_making_a_decoder(builds, race, figure):
    pyctcdecode = pytest.importorskip("pyctcdecode")
    model = ng.load(builds.ours("train", 3, "kneser-ney").warm())
    labels, words = ["", *map(chr, range(32, 127))], list(model.vocabulary)
    peer = str(builds.kenlm("train", 3).path)
    times = race(
        lambda: CTCDecoder(labels, model),
        lambda: pyctcdecode.build_ctcdecoder(labels, peer, words),
        2,
    )
    figure("making a decoder with 454,000 words, against pyctcdecode", *times.cells(1, "s"))
    decoder = CTCDecoder(labels, model)
    least = min(seconds(lambda: decoder.with_hotwords(words[5000:5020])) for _ in range(3))
    figure("giving that decoder 20 other hotwords", f"{least * 1e3:.0f} ms")
