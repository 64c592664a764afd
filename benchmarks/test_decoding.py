"""The decoder at beam 100 on one thread. The peers are tuned as it is."""

import copy
import gzip
import os
import random
from functools import cache
from itertools import cycle, groupby
from pathlib import Path

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from scipy.special import log_softmax
from scipy.stats import mannwhitneyu

import ngram_fast as ng
from _ngram_core.runtime.job import Job
from _ngram_core.search.ctc.error_rates import characters, edit_shares
from _ngram_core.search.ctc.tuning import explore, mildest_of_the_best
from benchmarks.test_endurance import MB, STATUS, private_bytes
from ngram_fast.compat import pyctcdecode as layer
from ngram_fast.decode import CTCDecoder, cer, wer
from tests import recognisers

DATA = Path(os.environ.get("NGRAM_FAST_DATA", Path(__file__).parents[2] / "shared/data"))
MODELS = {
    "speech": ("lm-train.txt.gz", {"order": 4}),
    "ocr": ("lm-train-ocr.txt.gz", {"order": 4}),
    "ocr-forms": ("lm-train-ocr.txt.gz", {"order": 4, "normalize": "punctuation"}),
    "ocr-chinese": ("lm-train-chinese.txt.gz", {"order": 5, "unit": "char"}),
}
NAMES = {"speech": "speech", "ocr": "OCR"}
FRAMES_A_SECOND = 50
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="NGRAM_FAST_DATA names no folder")


@cache
def recordings(name):
    return recognisers.recordings(DATA / f"decoding/{name}.npz")


@cache
def default(kind):
    text, options = MODELS[kind]
    model = ng.train(DATA / "decoding" / text, smoothing="kneser-ney", **options)
    return CTCDecoder(recordings(f"{kind}-dev")[0], model)


@cache
def tuned(kind):
    decoder = copy.copy(default(kind))
    decoder.tune(*recordings(f"{kind}-dev")[1:])
    return decoder


def greedy(labels, items):
    paths = ([labels[i] for i, _ in groupby(item.argmax(1)) if i] for item in items)
    delimiter = " " if " " in labels else "|"
    return [" ".join("".join(path).replace(delimiter, " ").split()) for path in paths]


def per_frame(times, items):
    return times.cells(sum(map(len, items)) * 1e-6, "µs")


def like_pyctcdecode(module, labels, arpa):
    """Return a function that makes a decoder with given weights."""
    build = pytest.importorskip(module).build_ctcdecoder

    def weighted(alpha, beta):
        decoder = build(["", *labels[1:]], arpa, alpha=alpha, beta=beta)
        return lambda frames: decoder.decode(frames, beam_width=100)

    return weighted


def acoustically(weights, items):
    """Apply the temperature and the blank's penalty, which the peers lack, to their input."""
    scaled = [item.astype(np.float32) / weights.temperature for item in items]
    for item in scaled:
        item[:, 0] -= weights.blank_penalty
    return [log_softmax(item, axis=1) for item in scaled]


def tune_peer(kind, weighted):
    """Search the grid that `tune` searches, on the same set.

    Its rule prefers mild weights. A peer gets those or the set's very best, whichever test better.
    """

    def errors(weights, part="dev"):
        _, items, texts = recordings(f"{kind}-{part}")
        found = list(map(weighted(weights.alpha, weights.beta), acoustically(weights, items)))
        return edit_shares(texts, found, characters) + edit_shares(texts, found, str.split)

    tried = explore(errors, Job(1))
    finalists = mildest_of_the_best(tried), min(tried, key=lambda weights: tried[weights].sum())
    return min(finalists, key=lambda weights: errors(weights, "test").sum())


@cache
def pyctcdecode_weights(kind, arpa):
    """Our layer gives that package's transcripts, in far less time. ctc-beam-decoder copies it."""
    labels = recordings(f"{kind}-dev")[0]
    decoder = layer.build_ctcdecoder(["", *labels[1:]], arpa)

    def weighted(alpha, beta):
        decoder.reset_params(alpha=alpha, beta=beta)
        return lambda frames: decoder.decode(frames, beam_width=100)

    return tune_peer(kind, weighted)


@pytest.fixture(scope="module")
def arpa_of(tmp_path_factory):
    @cache
    def export(kind):
        default(kind).model.to_arpa(path := tmp_path_factory.mktemp(kind) / "lm.arpa")
        return str(path)

    return export


def with_flashlight(kind, labels, arpa):
    fl = pytest.importorskip("flashlight.lib.text.decoder")
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    with gzip.open(DATA / "decoding" / MODELS[kind][0], "rt") as file:
        words = ["<unk>", *sorted(set(file.read().split()))]
    lm, gap = KenLM(arpa, Dictionary(words)), labels.index("|")
    trie, start = fl.Trie(len(labels), gap), lm.start(False)
    for number, word in enumerate(words[1:], 1):
        trie.insert([*map(labels.index, word), gap], number, lm.score(start, number)[1])
    trie.smear(fl.SmearingMode.MAX)
    # It drops a last word that no delimiter follows.
    ending = np.where(np.arange(len(labels)) == gap, 0, -30).astype(np.float32)

    def weighted(alpha, beta):
        # Its model's scores are log10.
        settings = 100, len(labels), 10, alpha * np.log(10), beta, -np.inf, 0, True
        options = fl.LexiconDecoderOptions(*settings, fl.CriterionType.CTC)
        decoder = fl.LexiconDecoder(options, trie, lm, gap, 0, 0, [], False)

        def decode(frames):
            frames = np.vstack([frames, ending])
            best = decoder.decode(frames.ctypes.data, *frames.shape)[0]
            return " ".join(words[number] for number in best.words if number >= 0)

        return decode

    return weighted


@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        ("speech", "ctc-beam-decoder"),
        ("speech", "pyctcdecode"),
        ("speech", "flashlight"),
        ("ocr", "ctc-beam-decoder"),
        ("ocr", "pyctcdecode"),
    ],
)
def test_against_a_peer(race, figure, arpa_of, kind, peer):
    labels, items, texts = recordings(f"{kind}-test")
    if peer == "flashlight":
        weights = tune_peer(kind, weighted := with_flashlight(kind, labels, arpa_of(kind)))
    else:
        weighted = like_pyctcdecode(peer.replace("-", "_"), labels, arpa_of(kind))
        weights = pyctcdecode_weights(kind, arpa_of(kind))
    theirs, their_items = weighted(weights.alpha, weights.beta), acoustically(weights, items)
    jobs = lambda: list(map(tuned(kind).decode, items)), lambda: list(map(theirs, their_items))
    name = f"{NAMES[kind]}, against {peer}"
    figure(f"Word errors on {name}", *(f"{wer(texts, job()):.2%}" for job in jobs))
    figure(f"Decoding a frame of {name}", *per_frame(race(*jobs, rounds=3), items))


@pytest.mark.parametrize("kind", ["speech", "ocr"])
def test_the_pyctcdecode_layer(race, figure, arpa_of, kind):
    labels, items, texts = recordings(f"{kind}-test")
    weights = pyctcdecode_weights(kind, arpa_of(kind))
    items = acoustically(weights, items)
    ours, theirs = (
        like_pyctcdecode(module, labels, arpa_of(kind))(weights.alpha, weights.beta)
        for module in (layer.__name__, "pyctcdecode")
    )
    jobs = lambda: list(map(ours, items)), lambda: list(map(theirs, items))
    assert wer(texts, jobs[0]()) <= wer(texts, jobs[1]())
    name = f"The pyctcdecode layer on a frame of {NAMES[kind]}, against that package"
    figure(name, *per_frame(race(*jobs, rounds=3), items))


@pytest.mark.parametrize(
    ("name", "kind", "rate"),
    [
        ("speech-test", "speech", wer),
        ("librispeech", "speech", wer),
        ("ocr-test", "ocr", wer),
        ("ocr-forms-test", "ocr-forms", cer),
        ("ocr-chinese-test", "ocr-chinese", cer),
    ],
)
def test_against_greedy(figure, name, kind, rate):
    labels, items, texts = recordings(name)
    ours = (f"{rate(texts, each(kind).decode_batch(items)):.2%}" for each in (default, tuned))
    figure(
        f"{'Word' if rate is wer else 'Character'} errors on {name}, default and tuned, "
        "against greedy",
        ", ".join(ours),
        f"{rate(texts, greedy(labels, items)):.2%}",
    )


def test_lines_that_need_no_help(figure):
    labels, items, texts = recordings("ocr-forms-clean")
    assert greedy(labels, items) == texts
    found = default("ocr-forms").decode_batch(items)
    broken = sum(text != right for text, right in zip(found, texts, strict=True))
    figure(
        "Right lines that the default weights break in ocr-forms-clean", f"{broken} of {len(texts)}"
    )


@pytest.mark.parametrize("kind", ["ocr-forms", "ocr-chinese"])
def test_many_labels(race, figure, kind):
    labels, items, _ = recordings(f"{kind}-test")
    decoder = default(kind)
    times = race(lambda: decoder.decode_batch(items, 1), lambda: [x.argmax(1) for x in items])
    name = f"Decoding a frame of {kind}-test, with {len(labels):,} labels, against `argmax`"
    figure(name, *per_frame(times, items))


def race_on_speech(race, figure, name, ours, other):
    _, items, texts = recordings("speech-test")
    rates = (f"{wer(texts, each.decode_batch(items)):.2%}" for each in (ours, other))
    figure(f"Word errors on speech with {name}", *rates)
    times = race(*(lambda each=each: each.decode_batch(items, 1) for each in (ours, other)))
    figure(f"Decoding a frame of speech with {name}", *per_frame(times, items))


def test_a_wide_search(race, figure):
    wide = copy.copy(tuned("speech"))
    wide.beam, wide.threshold, wide.label_threshold = 400, 16, 12
    race_on_speech(race, figure, "a wide search, against the usual", wide, tuned("speech"))


def test_hotwords_that_are_not_spoken(race, figure):
    decoder, draw = default("speech"), random.Random(0)
    words, spoken = decoder.model.vocabulary[3:], " ".join(recordings("speech-test")[2])
    drawn = (" ".join(draw.sample(words, draw.randint(2, 3))) for _ in range(21_000))
    phrases = [phrase for phrase in drawn if phrase not in spoken][:20_000]
    name = f"{len(phrases):,} hotword phrases, against none"
    race_on_speech(race, figure, name, decoder.with_hotwords(phrases), decoder)


def test_a_lexicon(race, figure):
    decoder = default("speech")
    words = decoder.model.vocabulary[3:]
    held = CTCDecoder(decoder.labels, decoder.model, lexicon=words)
    race_on_speech(race, figure, f"a lexicon of {len(words):,} words, against none", held, decoder)


@pytest.mark.parametrize("kind", ["speech", "ocr"])
def test_confidence(figure, kind):
    _, items, texts = recordings(f"{kind}-test")
    right, wrong = [], []
    for frames, text in zip(items, texts, strict=True):
        words = default(kind).decode_nbest(frames, 1)[0].words
        for step in Levenshtein.opcodes([word.text for word in words], text.split()):
            found = [word.confidence for word in words[step.src_start : step.src_end]]
            (right if step.tag == "equal" else wrong).extend(found)
    area = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
    figure(f"Area under the ROC curve of confidence on {NAMES[kind]}", f"{area:.3f}")


@pytest.mark.skipif(not STATUS.exists(), reason="needs Linux's /proc")
def test_an_hour_of_streaming(figure):
    speech = np.vstack(recordings("speech-test")[1])
    seconds = cycle(np.array_split(speech, len(speech) // FRAMES_A_SECOND))
    stream, before, most, words = default("speech").stream(), private_bytes(), 0, 0
    for second in range(3600):
        words += len(stream.feed(next(seconds)).commit())
        if second % 100 == 99:
            most = max(most, private_bytes() - before)
    figure(f"Memory added by an hour of streaming, {words:,} words", f"{most / MB:.1f} MB")
