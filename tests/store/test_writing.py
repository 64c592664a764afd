"""A kill, a full disk or Ctrl-C leaves the old file whole, and nothing beside it."""

import errno
import io
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import marisa_trie
import psutil
import pytest

import ngram_fast as ng
from _ngram_core.store import atomic, marisa_pool
from _ngram_core.store import trie_sections as trie
from _ngram_core.store.marisa_shard import keys_of
from tests.command import COMMAND, error
from tests.corpora import train, zipf_corpus

TEXT = zipf_corpus(sentences=3000, words=300, seed=6)
OLD = b"\\data\\\nngram 1=1\n\n\\1-grams:\n0\t</s>\n\n\\end\\\n"
# Trains, and at one report of progress sends itself a signal.
SIGNALLED = """
import os, sys
import ngram_fast as ng
from _ngram_core.store import trie_sections as trie

trie.NGRAMS_PER_SHARD = trie.NGRAMS_PER_PROCESS = 4000
def progress(stage, done, total):
    if stage == sys.argv[1]:
        os.kill(os.getpid(), int(sys.argv[2]))
ng.train("../text", 3, "witten-bell", output=sys.argv[3], threads=2, progress=progress)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "text").write_text("\n".join(TEXT))
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return [path.read_bytes() for path in folder.iterdir()]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda n: n.name)
@pytest.mark.parametrize(
    ("stage", "name"),
    [
        ("counting", "model"),
        ("building the trie", "model"),
        ("building the index", "model"),
        ("writing n-grams", "model.arpa.gz"),
    ],
)
def test_a_signal(folder, number, stage, name):
    if number == signal.SIGKILL and not hasattr(os, "O_TMPFILE"):
        pytest.skip("this system has no nameless files")
    (folder / name).write_bytes(OLD)
    command = [sys.executable, "-c", SIGNALLED, stage, str(int(number)), name]
    # The helper processes share its standard error, so this also waits for them to end.
    result = subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, timeout=60, check=False)
    assert result.returncode == -number
    assert result.stderr.count(b"Traceback") == (number == signal.SIGINT)
    assert contents(folder) == [OLD]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda n: n.name)
def test_the_command_ends_quietly_on_a_signal(folder, number):
    (folder / "model").write_bytes(OLD)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "train", "-o", folder / "model"], **pipes) as process:
        # More than a pipe holds, so it is reading by the time that this returns.
        process.stdin.write(b"a b c\n" * 100_000)
        process.stdin.flush()
        process.send_signal(number)
        assert process.communicate(timeout=60)[1].strip() == b""
    assert process.returncode == 128 + number
    assert contents(folder) == [OLD]


@pytest.mark.parametrize("nameless", [True, False])
@pytest.mark.parametrize("room", [0, 100, 30_000])
@pytest.mark.parametrize("name", ["model", "model.arpa", "model.arpa.gz"])
def test_a_disk_that_fills_up(folder, name, room, nameless, monkeypatch):
    if not nameless:
        monkeypatch.setattr(atomic, "_nameless_file", lambda _: None)
    (folder / name).write_bytes(OLD)
    model, limits = train(TEXT), resource.getrlimit(resource.RLIMIT_FSIZE)
    for write in model.save, lambda path: train(TEXT, output=path):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(ng.ResourceError, match=f"no room for .*{name}") as raised:
                write(folder / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert raised.value.errno == errno.EFBIG
        assert contents(folder) == [OLD]
    model.save(folder / name)
    assert os.listdir(folder) == [name]
    assert ng.load(folder / name).score("w1") == pytest.approx(model.score("w1"))


def test_a_model_that_cannot_fit_is_refused_before_it_is_written(folder, monkeypatch):
    usage, stages = SimpleNamespace(total=10**9, used=10**9 - 9999, free=9999), set()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(ng.ResourceError, match="take at least"):
        train(TEXT, output=folder / "model", progress=lambda stage, *_: stages.add(stage))
    assert stages == {"reading tokens", "counting"}


@pytest.mark.parametrize("verb", ["convert", "resmooth", "prune", "mix", "extend", "train"])
def test_an_unwritable_output_is_refused_before_any_input_is_read(verb, tmp_path):
    (tmp_path / "input").write_bytes(b"\xff neither text nor a model")
    assert "cannot write" in error(verb, tmp_path / "input", "-o", tmp_path / "missing/model")


def test_a_private_copy_survives_rewriting_in_place(folder):
    expected = train(TEXT, output=folder / "model").score_batch(TEXT).tolist()
    model = ng.load(folder / "model", mmap=False)
    (folder / "model").write_bytes(b"another program's")
    assert model.score_batch(TEXT).tolist() == expected


def test_helper_processes_give_the_same_trie_and_do_not_stay(monkeypatch):
    monkeypatch.setattr(trie, "NGRAMS_PER_SHARD", 1000)
    monkeypatch.setattr(trie, "NGRAMS_PER_PROCESS", 1000)
    before, threads, during = set(psutil.Process().children()), threading.active_count(), set()
    model = train(TEXT, threads=3, progress=lambda *_: during.update(psutil.Process().children()))
    assert model.fingerprint == train(TEXT, threads=1).fingerprint
    assert len(during - before) == 3
    assert (set(psutil.Process().children()), threading.active_count()) == (before, threads)

    def kill_helpers(*_):
        for helper in set(psutil.Process().children()) - before:
            helper.kill()

    with pytest.raises(ng.ResourceError, match="has died"):
        train(TEXT, threads=2, progress=kill_helpers)


def test_helper_processes_without_standard_streams(folder):
    """As in a daemon, where new pipes get the streams' numbers."""
    script = SIGNALLED.replace("ng.train(", "os.closerange(0, 3)\nng.train(")
    script = script.replace("output=sys.argv[3], ", "").rstrip() + ".save(sys.argv[3])"
    subprocess.run([sys.executable, "-c", script, "never", "0", "model"], cwd=folder, check=True)
    assert ng.load(folder / "model").count("w1 w2") == train(TEXT).count("w1 w2") > 0


def test_a_marisa_that_lays_out_its_tries_otherwise(folder, monkeypatch):
    def by_weight(depths, labels):
        keys = keys_of(memoryview(depths).cast("H"), labels)
        return marisa_trie.BinaryTrie(keys, order=marisa_trie.WEIGHT_ORDER).tobytes()

    monkeypatch.setattr(marisa_pool, "build_marisa", by_weight)
    with pytest.raises(ng.UnsupportedError, match="version of marisa-trie"):
        train(TEXT, output=folder / "model", threads=1)
    assert contents(folder) == []


@pytest.mark.parametrize("counts", [False, True])
def test_every_input_is_checked_before_the_first_is_read(counts, tmp_path):
    (last := tmp_path / "last").write_text("a\t1\n")
    first = io.BytesIO(b"a\t1\n")
    with pytest.raises(ng.OptionError, match="also an input"):
        train([first, last], output=last, counts=counts)
    with pytest.raises(ng.InputError, match="no file"):
        train([first, tmp_path / "missing"], counts=counts)
    assert first.tell() == 0


def test_a_failure_to_reach_the_disk_is_not_passed_over(folder, monkeypatch):
    """The system reports it only once, here to the thread that flushes early."""
    failures = [OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))]

    def fsync(_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(atomic, "LEAST_SYNCED", 1)
    (folder / "model").write_bytes(OLD)
    with pytest.raises(ng.ResourceError, match="no room"):
        train(TEXT, output=folder / "model")
    assert contents(folder) == [OLD]
