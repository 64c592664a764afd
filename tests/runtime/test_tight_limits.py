"""Closed streams and a low `ulimit -v` end in success or in one line that names the cause."""

import shlex
import subprocess
import sys
import threading

import pytest

from _ngram_core.runtime import job
from tests.command import COMMAND
from tests.corpora import train, zipf_corpus

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("limits"), zipf_corpus(20_000, 5000, seed=3)
    (folder / "text").write_text("\n".join(text))
    train(text, output=folder / "model")

    def run(line):
        line = line.replace("ngram-fast", shlex.join(COMMAND))
        result = subprocess.run(
            line, shell=True, cwd=folder, capture_output=True, text=True, timeout=170, check=False
        )
        return result.returncode, result.stdout, result.stderr

    return run


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score model <&-", "standard input is closed"),
        ("score model text >&-", "standard output is closed"),
        ("score model text >/dev/full", "standard output: No space"),
        ("info model >/dev/full", "standard output: No space"),
        ("info model 1</dev/null", "standard output: Bad file"),
    ],
)
def test_a_stream_that_is_needed(line, cause, shell):
    status, _, said = shell(f"ngram-fast {line}")
    assert (status in (1, 2), said.count("\n"), cause in said) == (True, 1, True), said


@pytest.mark.parametrize("streams", ["2>&-", "<&- 2>&-", "2>/dev/full"])
def test_streams_that_are_not_needed(streams, shell):
    """Eight words are too few to estimate discounts from, so there is a warning to give."""
    shell("echo a b c d e f g h > few")
    for line in "score model text", "train few --smoothing kneser-ney -o new":
        assert shell(f"ngram-fast {line} {streams}") == (0, shell(f"ngram-fast {line}")[1], "")
    assert shell(f"ngram-fast info missing {streams}") == (1, "", "")


@pytest.mark.parametrize("megabytes", [30, 80, 115, 124, 130, 160, 400])
@pytest.mark.parametrize("line", ["train text -o new --threads 2", "perplexity model text"])
def test_little_address_space(line, megabytes, shell):
    status, _, said = shell(f"ulimit -v {megabytes << 10}; ngram-fast {line}")
    assert (status, said.count("\n"), "`ulimit -v`" in said) in [(0, 0, False), (1, 1, True)], said
    assert status or megabytes > 30


@pytest.mark.parametrize(("megabytes", "threads"), [(20, 1), (300, 2), (9000, 8)])
def test_threads_start_only_where_there_is_room_for_them(megabytes, threads, monkeypatch):
    monkeypatch.setattr(job, "free_address_space", lambda: megabytes << 20)
    assert job.thread_count(8) == threads


def test_a_job_that_has_filled_the_address_space_goes_on_without_threads(monkeypatch):
    work = job.Job.of(4, None, None, None, None)
    monkeypatch.setattr(job, "free_address_space", lambda: 20 << 20)
    assert set(work.map(lambda _: threading.get_ident(), [1, 2, 3])) == {threading.get_ident()}
