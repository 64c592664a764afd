"""A mapped file that is rewritten in place, as by `cp`, raises and never ends the process."""

import itertools
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from tests.c_api import BOS, FAILED, CModel
from tests.corpora import train, zipf_corpus
from tests.specimens import ASKED, READINGS, put, specimen

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="Windows does not truncate a mapped file"),
    pytest.mark.usefixtures("watchdog"),
    pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning"),
]
OVERWRITTEN = "was overwritten"


def in_place(path, data):
    """As `rsync --inplace` writes, with no truncation first."""
    with open(path, "r+b") as file:
        file.write(data)


REWRITES = {
    "emptied": lambda path: path.write_bytes(b""),
    "smaller": lambda path: path.write_bytes(specimen("add-one", "index")[:700]),
    "larger": lambda path: path.write_bytes(specimen("imported", "both") * 9),
    "in place": lambda path: in_place(path, specimen("add-one", "index")[::-1]),
    "end cut off": lambda path: os.truncate(path, path.stat().st_size - 3),
}
# These answer from the header, or open the file again.
UNAFFECTED = "info", "kenlm"
CALLS = {name: read for name, read in READINGS.items() if name not in UNAFFECTED} | {
    "one score": lambda model, _: model.score(""),
    "step": lambda model, _: model.step(model.start(), 3),
    "perplexity": lambda model, _: model.perplexity(ASKED),
    "distribution": lambda model, _: model.distribution(),
    "contains": lambda model, _: "w1" in model.vocabulary,
    "save": lambda model, folder: model.save(folder / "copy"),
    "verify": lambda model, _: model.verify(),
    "check_file": lambda model, _: model._parts().scorer.check_file(),
}


@pytest.mark.parametrize("is_warm", [False, True], ids=["cold", "warm"])
@pytest.mark.parametrize("kind", ["add-one", "quantised", "mixture", "classes"])
def test_every_call_raises(kind, storage, is_warm, tmp_path):
    path, rewrites = tmp_path / "model", itertools.cycle(REWRITES.values())
    for name, call in CALLS.items():
        try:
            call(ng.load(put(path, specimen(kind, storage))), tmp_path)
        except ng.UnsupportedError:
            continue
        for rewrite in itertools.islice(rewrites, 2):
            model = ng.load(put(path, specimen(kind, storage)))
            if is_warm and name != "save":
                call(model, tmp_path)
            rewrite(path)
            with pytest.raises(ng.ModelFileError, match=f"{OVERWRITTEN}|NGF_FAILED"):
                call(model, tmp_path)


@pytest.mark.parametrize("rewrite", REWRITES.values(), ids=REWRITES)
@pytest.mark.parametrize("kind", ["kneser-ney", "mixture"])
def test_the_layer_and_c_handles_outlive_the_file(kind, storage, rewrite, tmp_path):
    path = put(tmp_path / "model", specimen(kind, storage))
    model, state = layer.Model(path), layer.State()
    model.BeginSentenceWrite(state)
    with ng.load(path) as ours:
        handle = CModel(ours)
    rewrite(path)
    for call in (
        lambda: model.score("w1 w2"),
        lambda: model.full_scores("w1 w2"),
        lambda: model.BaseScore(state, "w1", layer.State()),
        lambda: model.BaseFullScore(state, "<s>", layer.State()),
    ):
        with pytest.raises(ng.ModelFileError, match=OVERWRITTEN):
            call()
    with handle:
        stepped = handle.step(bytes(handle.handle.state_size), 3)
        assert [handle.word_id("w1"), handle.score([BOS, 3])[0], stepped[0]] == [FAILED] * 3


def test_a_model_of_the_same_shape(storage, tmp_path):
    """Its size, its layout and the salts of its first lines are the same."""
    model = train(["a b b"], 2, "witten-bell", storage, tmp_path / "model")
    train(["b a a"], 2, "witten-bell", storage, tmp_path / "other")
    in_place(tmp_path / "model", (tmp_path / "other").read_bytes())
    with pytest.raises(ng.ModelFileError, match=OVERWRITTEN):
        model.score("a b")


def test_the_same_bytes_do_no_harm_unless_a_call_met_others(storage, tmp_path):
    path = put(tmp_path / "model", data := specimen("kneser-ney", storage))
    model, other = ng.load(path), ng.load(path)
    expected = model.score("w1 w2")
    in_place(path, bytes(len(data)))
    with pytest.raises(ng.ModelFileError, match=OVERWRITTEN):
        model.score("w1 w2")
    path.write_bytes(data)
    assert other.score("w1 w2") == ng.load(path).score("w1 w2") == expected
    with pytest.raises(ng.ModelFileError, match=OVERWRITTEN):
        model.score("w1 w2")


@pytest.mark.parametrize("is_mixture", [False, True])
def test_cp_while_threads_are_scoring(storage, is_mixture, tmp_path):
    text = zipf_corpus(sentences=3000, words=2000, seed=7)
    for name, lines in ("old", text), ("new", text[::2]):
        model = train(lines, 3, "kneser-ney", storage)
        (ng.mix([model, train(lines, 2)]) if is_mixture else model).save(tmp_path / name)
    calls = [
        lambda model: model.score_batch(text, threads=1).tolist(),
        lambda model: [model.predict(line.split()[:1], k=3) for line in text[:30]],
        lambda model: model.step_batch(model.start(), np.arange(900))[0].tolist(),
    ]
    expected, outcomes = [call(ng.load(tmp_path / "old")) for call in calls], []

    def serve(model, call, answer):
        try:
            while call(model) == answer:
                pass
            outcomes.append("wrong")
        except ng.ModelFileError as error:
            outcomes.append(OVERWRITTEN in str(error))

    for _ in range(10):
        model = ng.load(put(tmp_path / "live", (tmp_path / "old").read_bytes()))
        pairs = zip(calls, expected, strict=True)
        threads = [threading.Thread(target=serve, args=(model, *pair)) for pair in pairs]
        with subprocess.Popen(["sh", "-c", "sleep 0.02; cp new live"], cwd=tmp_path):
            for thread in threads:
                thread.start()
        for thread in threads:
            thread.join()
    assert outcomes == [True] * 30


SCRIPT = """
import faulthandler, mmap, os, signal, sys
import ngram_fast as ng

def truncate_ours():
    os.truncate("model", 0)
    try:
        model.score("w1")
    except ng.ModelFileError:
        print("refused", flush=True)

def truncate_another():
    with open("another", "w+b", buffering=0) as file:
        file.write(b"x")
        memory = mmap.mmap(file.fileno(), 0)
        file.truncate(0)
        memory[0]

{before}
model = ng.load("model")
{after}
"""
BUS_ERROR = -signal.SIGBUS if os.name != "nt" else None


@pytest.mark.parametrize(
    ("before", "after", "status", "said"),
    [
        ("", "truncate_ours(); truncate_another()", BUS_ERROR, b"refused"),
        ("", "os.kill(os.getpid(), signal.SIGBUS)", BUS_ERROR, b""),
        ("faulthandler.enable()", "truncate_another()", BUS_ERROR, b"Bus error"),
        (
            "",
            "faulthandler.enable(); ng.load('model'); truncate_another()",
            BUS_ERROR,
            b"Bus error",
        ),
        ("", "faulthandler.enable(); truncate_ours()", 0, b"refused"),
        ("", "os.wait() if os.fork() else truncate_ours()", 0, b"refused"),
        (
            "signal.signal(signal.SIGBUS, lambda *_: print('theirs'))",
            "signal.raise_signal(signal.SIGBUS)",
            0,
            b"theirs",
        ),
    ],
)
def test_other_bus_errors_and_other_handlers(before, after, status, said, tmp_path):
    put(tmp_path / "model", specimen("add-one", "both"))
    script = SCRIPT.format(before=before, after=after)
    # The sanitizer has a handler of its own, which would change the exit status.
    sanitizer = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":handle_sigbus=0"}
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | sanitizer,
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == status
    assert said in result.stdout + result.stderr
