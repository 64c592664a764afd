"""Memory stays flat under load. Each test warms its caches, and then watches the process."""

import gc
import signal
import time
from collections import deque
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder

STATUS = Path("/proc/self/status")
MB = 1 << 20
# What the allocator may take or keep. A leak of one object a call would be many times this.
SLACK = 2 * MB
# The limit on remembered successors, in query/ngram/scorer.pyx.
CACHE = 256 * MB
pytestmark = pytest.mark.skipif(not STATUS.exists(), reason="needs Linux's /proc")


def private_bytes():
    """Resident memory without the pages of mapped files."""
    gc.collect()
    return int(STATUS.read_text().split("RssAnon:")[1].split()[0]) * 1024


def growth(work, rounds):
    """Return how many queries `work` reports in all, and the most that memory rose."""
    work()
    work()
    before, queries, most = private_bytes(), 0, 0
    for _ in range(rounds):
        queries += work()
        most = max(most, private_bytes() - before)
    return queries, most


@pytest.fixture(scope="module")
def model(builds):
    return ng.load(builds.ours("penn-train", 3, "kneser-ney").path)


@pytest.fixture(scope="module")
def lines(texts):
    return (texts / "penn-test.txt").read_text().splitlines()


def by_sentence(model, lines, words):
    deque(map(model.score, lines), 0)
    return len(words)


def by_token(model, lines, _):
    return sum(map(len, map(model.token_scores, lines)))


def by_step(model, _, words):
    state = model.start()
    for word in words:
        state = model.step(state, word)[1]
    return len(words)


def by_base_score(model, _, words):
    wrapped, state = layer.Model(model.path), layer.State()
    for word in words:
        wrapped.BaseScore(state, word, after := layer.State())
        state = after
    return len(words)


def by_batch(model, lines, words):
    model.score_batch(lines, threads=2)
    return len(words)


def by_step_batch(model, *_):
    ids = np.arange(len(model.vocabulary))
    rows = model.start()
    for _ in range(8):
        rows = model.step_batch(rows, ids)[1]
    return 8 * len(ids)


def by_prediction(model, _, words):
    return len([model.predict([word], k=3) for word in words[:5000]])


def by_sampling(model, *_):
    return sum(map(len, model.sample_tokens(1000, seed=0)))


# Each way to ask, and at least how many queries it makes.
QUERIES = {
    by_sentence: 100_000_000,
    by_batch: 100_000_000,
    by_step: 20_000_000,
    by_step_batch: 20_000_000,
    by_base_score: 5_000_000,
    by_token: 5_000_000,
    by_prediction: 500_000,
    by_sampling: 2_000_000,
}


def test_queries(figure, model, lines):
    words, total, worst = " ".join(lines).split(), 0, 0
    for ask, least in QUERIES.items():
        once = partial(ask, model, lines, words)
        repeats = -(-least // (10 * once()))
        queries, most = growth(lambda: sum(once() for _ in range(repeats)), 10)  # noqa: B023
        assert most < SLACK, ask.__name__
        total, worst = total + queries, max(worst, most)
    name = f"Memory growth over {total / 1e6:.0f} million queries of {len(QUERIES)} kinds"
    figure(name, f"{worst / MB:.1f} MB")


def test_decodes(figure, model, lines):
    labels, rng = "_ abcdefghijklmnopqrstuvwxyz", np.random.default_rng(0)
    decoder, utterances = CTCDecoder(labels, model, beam=16), []
    for line in lines[:500]:
        columns = [max(labels.find(letter), 0) for letter in line.strip()[:20]]
        utterances.append(8 * np.eye(len(labels))[columns] + rng.normal(size=(len(columns), 28)))
    utterances = cycle(utterances)

    def work():
        texts = [decoder.decode(frames) for frames in islice(utterances, 4900)]
        return len(texts + [decoder.decode_nbest(frames, 3) for frames in islice(utterances, 100)])

    decodes, most = growth(work, 20)
    figure(f"Memory growth over {decodes:,} decodes", f"{most / MB:.1f} MB")
    assert most < SLACK


def test_opening_and_closing(figure, model, lines):
    def work():
        for line in lines[:200]:
            with ng.load(model.path) as opened:
                opened.step(opened.start(), opened.predict(line)[0][0])
        return 200

    loads, most = growth(work, 5)
    figure(f"Memory growth over {loads:,} loads", f"{most / MB:.1f} MB")
    assert most < SLACK


def test_the_cache_of_successors_is_bounded(figure):
    """There are contexts enough to fill it more than twice."""
    ids = np.random.default_rng(0).integers(200, size=(40_000, 50))
    model = ng.train(ids, 6, "witten-bell", "index")
    before, most, contexts = private_bytes(), 0, 0
    for chunk in np.split(ids[:12_000], 12):
        for sentence in chunk.tolist():
            for start in range(45):
                contexts += bool(model.predict(sentence[start : start + 5], k=1))
        most = max(most, private_bytes() - before)
    figure(f"Memory growth over predictions after {contexts:,} contexts", f"{most / MB:.0f} MB")
    assert most < 1.1 * CACHE


@contextmanager
def longest_wait():
    """Yield a list that ends up with the most seconds for which no signal handler could run."""
    last, longest = time.perf_counter(), [0.0]

    def beat(*_):
        nonlocal last
        longest[0], last = max(longest[0], time.perf_counter() - last), time.perf_counter()

    previous = signal.signal(signal.SIGALRM, beat)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        yield longest
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        beat()


def test_ctrl_c(texts, figure, tmp_path):
    """On one thread, where the kernels themselves stand in the signal's way."""
    model, text, arpa = None, texts / "train.txt", tmp_path / "model.arpa"
    jobs = {
        "`train`": lambda: ng.train(text, 4, "kneser-ney", output=tmp_path / "model", threads=1),
        "`prune`": lambda: model.prune(1e-8, storage="index", threads=1),
        "`to_arpa`": lambda: model.to_arpa(arpa, threads=1),
        "an ARPA import": lambda: ng.load(arpa, quantize=8, threads=1),
        "`extend`": lambda: model.extend(texts / "heldout.txt", threads=1),
        "a static `mix`": lambda: ng.mix([model, model], static=True, storage="index", threads=1),
        "`train_classes`": lambda: ng.train_classes(text, classes=50, threads=1),
        "`perplexity`": lambda: model.perplexity(text, threads=1),
    }
    waits = {}
    for name, job in jobs.items():
        with longest_wait() as longest:
            made = job()
        model, waits[name] = model or made, longest[0]
    name = max(waits, key=waits.get)
    figure(f"Longest wait for Ctrl-C in {len(jobs)} jobs, in {name}", f"{waits[name]:.2f} s")
