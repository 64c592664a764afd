"""A Kneser-Ney 4-gram at beam 100 on one thread. The peers have the weights that suit them best."""

import gzip
import os
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder, wer

DATA = Path(os.environ.get("NGRAM_FAST_DATA", Path(__file__).parents[2] / "shared/data"))
TEXTS = {"speech": "lm-train.txt.gz", "ocr": "lm-train-ocr.txt.gz"}
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="NGRAM_FAST_DATA names no folder")


def recordings(name):
    with np.load(DATA / f"decoding/{name}.npz") as data:
        frames = data["logprobs"].astype(np.float32)
        items = [frames[start:stop] for start, stop in pairwise(data["offsets"])]
        return data["labels"].tolist(), items, data["texts"].tolist()


def tuned(kind, search=None, **options):
    model = ng.train(DATA / "decoding" / TEXTS[kind], 4, "kneser-ney", **options)
    labels, *development = recordings(f"{kind}-dev")
    decoder = CTCDecoder(labels, model, **(search or {}))
    decoder.tune(*development)
    return decoder


def with_pyctcdecode(kind, labels, arpa):
    pyctcdecode = pytest.importorskip("pyctcdecode")
    alpha, beta = {"speech": (0.7, 0), "ocr": (0.3, 4)}[kind]
    decoder = pyctcdecode.build_ctcdecoder(["", *labels[1:]], arpa, alpha=alpha, beta=beta)
    return lambda frames: decoder.decode(frames, beam_width=100)


def with_flashlight(kind, labels, arpa):
    fl = pytest.importorskip("flashlight.lib.text.decoder")
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    with gzip.open(DATA / "decoding" / TEXTS[kind], "rt") as file:
        words = ["<unk>", *sorted(set(file.read().split()))]
    lm, gap = KenLM(arpa, Dictionary(words)), labels.index("|")
    trie, start = fl.Trie(len(labels), gap), lm.start(False)
    for number, word in enumerate(words[1:], 1):
        trie.insert([*map(labels.index, word), gap], number, lm.score(start, number)[1])
    trie.smear(fl.SmearingMode.MAX)
    settings = 100, len(labels), 10, 1.5, -1, -np.inf, 0, True, fl.CriterionType.CTC
    decoder = fl.LexiconDecoder(fl.LexiconDecoderOptions(*settings), trie, lm, gap, 0, 0, [], False)
    # It drops a last word that no delimiter follows.
    ending = np.where(np.arange(len(labels)) == gap, 0, -30).astype(np.float32)

    def decode(frames):
        frames = np.vstack([frames, ending])
        best = decoder.decode(frames.ctypes.data, *frames.shape)[0]
        return " ".join(words[number] for number in best.words if number >= 0)

    return decode


@pytest.mark.parametrize(
    ("kind", "peer"),
    [("speech", with_pyctcdecode), ("speech", with_flashlight), ("ocr", with_pyctcdecode)],
)
def test_against_a_peer(race, figure, tmp_path, kind, peer):
    decoder = tuned(kind)
    labels, items, texts = recordings(f"{kind}-test")
    decoder.model.to_arpa(tmp_path / "lm.arpa")
    decoders = decoder.decode, peer(kind, labels, str(tmp_path / "lm.arpa"))
    name = f"{kind}-test, against {peer.__name__.removeprefix('with_')}"
    figure(f"word errors, {name}", *(f"{wer(texts, map(each, items)):.2%}" for each in decoders))
    times = race(*(lambda each=each: list(map(each, items)) for each in decoders), rounds=2)
    figure(f"time a frame, {name}", *times.cells(sum(map(len, items)) * 1e-6, "µs"))


def test_a_wide_search(race, figure):
    decoders = (
        tuned("speech", {"beam": 400, "threshold": 16, "label_threshold": 12}),
        tuned("speech"),
    )
    _, items, texts = recordings("speech-test")
    name = "speech-test, a wide search against the default"
    rates = (f"{wer(texts, each.decode_batch(items)):.2%}" for each in decoders)
    figure(f"word errors, {name}", *rates)
    times = race(*(lambda each=each: each.decode_batch(items, 1) for each in decoders), rounds=2)
    figure(f"time a frame, {name}", *times.cells(sum(map(len, items)) * 1e-6, "µs"))


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("librispeech", "speech", {}),
        ("ocr-test", "ocr", {"normalize": "punctuation"}),
        ("ocr-test", "ocr", {"normalize": "lower,punctuation"}),
    ],
    ids=str,
)
def test_against_greedy(benchmark, figure, name, kind, options):
    labels, items, texts = recordings(name)
    found = benchmark.pedantic(tuned(kind, **options).decode_batch, (items, 1))
    paths = ([labels[i] for i, _ in groupby(item.argmax(1)) if i] for item in items)
    greedy = ["".join(path).replace("|", " " if kind == "speech" else "|") for path in paths]
    rates = (f"{wer(texts, each):.2%}" for each in (found, greedy))
    figure(f"word errors, {', '.join([name, *options.values()])}, against greedy", *rates)
