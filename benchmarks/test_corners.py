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
from benchmarks.builds import seconds
from benchmarks.peers import base_scores, kenlm_model, steps
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder
from tests.c_api import compiled_examples

kenlm = pytest.importorskip("kenlm")
pytestmark = pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")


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
    "Russian": lambda texts: foreign("fortunes-ru", texts, 3),
    "normalised Russian": lambda texts: foreign(
        "fortunes-ru", texts, 3, normalize="lower,punctuation"
    ),
    "Chinese characters": lambda texts: foreign("fortunes-zh", texts, 5, unit="char"),
    "half unknown words": unknown,
    "one-word sentences": partial(usual, lines=words_of),
    "one long sentence": partial(usual, lines=lambda lines: [" ".join(lines)]),
    "a pruned model": lambda texts: (
        [kneser_ney(penn(texts, "train"), 5).prune(size=200_000)],
        penn(texts, "test"),
    ),
    "a mixture of two": mixed,
    "a class model": lambda texts: (
        [ng.train_classes(penn(texts, "train")), kneser_ney(penn(texts, "train"))],
        penn(texts, "test"),
    ),
}


@pytest.fixture(scope="module")
def c_score(tmp_path_factory):
    return compiled_examples(tmp_path_factory.mktemp("c_api"))[0]


def time_every_interface(case, texts, c_score, tmp_path):
    """Return, for each interface, our nanoseconds per token and KenLM's."""
    (model, *others), sentences = CASES[case](texts)
    model.save(tmp_path / "model.ngf")
    compatible, peers = layer.Model(tmp_path / "model.ngf"), []
    for other in others or [model]:
        other.to_arpa(tmp_path / "peer.arpa")
        peers.append(kenlm_model(tmp_path / "peer.arpa"))
    # KenLM is given the text already split and normalised.
    split = [tokens_of(model, sentence, literally=True) for sentence in sentences]
    spaced = [" ".join(word.replace(" ", "\u2420") for word in words) for words in split]
    ours, theirs = (
        [[*words, "</s>"] for words in text] for text in (split, map(str.split, spaced))
    )

    calls = {
        "score": lambda: deque(map(model.score, sentences), 0),
        "batch": lambda: model.score_batch(sentences, 1),
        "step": lambda: steps(model, ours),
        "BaseScore": lambda: base_scores(layer, compatible, ours),
        "C": lambda: deque(map(partial(c_score, model), spaced), 0),
        "peer": lambda: [deque(map(peer.score, spaced), 0) for peer in peers],
        "peer's steps": lambda: [base_scores(kenlm, peer, theirs) for peer in peers],
    }
    rounds = [list(map(seconds, calls.values())) for _ in range(7)]
    per = sum(map(len, ours)) * 1e-9
    times = {name: min(row) / per for name, *row in zip(calls, *rounds, strict=True)}
    found = {
        "`score`": (times["score"], times["peer"]),
        "`score_batch`": (times["batch"], times["peer"]),
        "`step`": (times["step"], times["peer's steps"]),
        "The kenlm layer's `BaseScore`": (times["BaseScore"], times["peer's steps"]),
    }
    # The example splits at spaces, so it cannot pass a space as a token.
    return found | ({"The C API": (times["C"], times["peer"])} if model.unit == "word" else {})


def test_every_interface(texts, c_score, figure, tmp_path):
    """`score` gets a row for each case, and each other interface one for its worst."""
    worst = {}
    for case in CASES:
        for interface, (ours, peer) in time_every_interface(case, texts, c_score, tmp_path).items():
            cells = f"{ours:.0f} ns", f"{peer:.0f} ns", f"{peer / ours:.2f}x"
            if interface == "`score`":
                figure(f"`score` with {case}, against KenLM", *cells)
            elif interface not in worst or peer / ours < worst[interface][0]:
                worst[interface] = peer / ours, case, cells
    for interface, (_, case, cells) in worst.items():
        figure(f"{interface} at its worst, with {case}", *cells)


def test_normalising_against_a_peer_that_must_too(texts, race, figure, tmp_path):
    (model,), sentences = CASES["normalised Russian"](texts)
    model.to_arpa(tmp_path / "peer.arpa")
    peer, tokens = kenlm.Model(str(tmp_path / "peer.arpa")), re.compile(r"\w+|\S").findall
    times = race(
        lambda: [model.score(sentence) for sentence in sentences],
        lambda: [peer.score(" ".join(tokens(sentence.lower()))) for sentence in sentences],
    )
    per = model.evaluate(sentences).tokens * 1e-9
    figure(
        "`score` with normalised Russian, against `lower`, `re` and KenLM",
        *times.cells(per, "ns"),
    )


def test_the_command_on_one_line(builds, race, figure):
    if not shutil.which("query"):
        pytest.skip("query is not on PATH")
    peer, ours = builds.kenlm("train", 3).warm(), builds.ours("train", 3, "kneser-ney").warm()
    run = partial(subprocess.run, input=b"one line\n", capture_output=True, check=True)
    times = race(
        lambda: run([sys.executable, "-m", "ngram_fast", "score", ours]),
        lambda: run(["query", "-l", "lazy", "-v", "sentence", peer]),
    )
    figure("`ngram-fast score` on one line, against KenLM's `query`", *times.cells(1e-3, "ms"))


def test_importing(race, figure):
    run = lambda code: subprocess.run([sys.executable, "-c", code], check=True)  # noqa: E731
    times = race(lambda: run("from ngram_fast import load"), lambda: run("import numpy"))
    figure("Starting Python and importing `load`, against numpy alone", *times.cells(1e-3, "ms"))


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


@pytest.mark.parametrize("kind", ["a trigram", 'a trigram with `storage="index"`', "a mixture"])
def test_generating_from_a_large_vocabulary(builds, figure, kind):
    """KenLM cannot. Its nearest is a `BaseScore` for every word, which takes over 100 ms."""
    model = ng.load(builds.ours("train", 3, "kneser-ney").warm())
    if kind == "a mixture":
        model = ng.mix([model, kneser_ney(penn(builds.texts, "train"))])
    elif "index" in kind:
        model = model.convert("index")
    contexts = [line.split()[:3] for line in builds.held_out("train")[:200]]

    def sample(**options):
        drawn = model.sample_tokens(20, max_length=20, seed=0, **options)
        return sum(len(words) + 1 for words in drawn)

    times = []
    for work in lambda: len(list(map(model.predict, contexts))), sample, partial(sample, top_p=0.9):
        started = time.perf_counter()
        count = work()
        times.append(f"{(time.perf_counter() - started) / count * 1e6:,.0f}")
    name = f"`predict`, `sample` and `top_p` with {kind}, just opened"
    figure(name, f"{', '.join(times[:2])} and {times[2]} µs")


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
    figure("Making a decoder with 454,000 words, against pyctcdecode", *times.cells(1, "s"))
    decoder = CTCDecoder(labels, model)
    least = min(seconds(lambda: decoder.with_hotwords(words[5000:5020])) for _ in range(3))
    figure("Giving that decoder 20 other hotwords", f"{least * 1e3:.2f} ms")
