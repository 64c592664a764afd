"""Past memory, and past one process."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ngram_fast as ng
from benchmarks import corpus

CAP = 2_400_000_000
OURS = sys.executable, "-m", "ngram_fast"
# The peer is stopped once it has taken so many times as long.
PATIENCE = 5


def watched(folder, patience, *command):
    if not shutil.which(command[0]) or not Path("/proc/self/cgroup").exists():
        pytest.skip(f"this needs Linux and {command[0]}")
    arguments = (
        sys.executable,
        Path(__file__).with_name("watch.py"),
        CAP,
        patience,
        folder,
        *command,
    )
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True)
    run = json.loads(result.stdout)
    assert run["status"] in (0, None), result.stderr
    return run


@pytest.fixture(scope="module")
def large(texts):
    if not (texts / "large.txt").exists():
        corpus.enlarge(texts)
    return texts / "large.txt"


@pytest.fixture(scope="module")
def bounded(builds):
    """Train a Kneser-Ney 5-gram in 2G, once for each text."""
    done = {}

    def train(text):
        if text not in done:
            output = builds.folder / "bounded.ngf"
            options = "--order=5", "--smoothing=kneser-ney", "--memory=2G", "-o", output
            done[text] = watched(builds.folder, 3600, *OURS, "train", text, *options)
            done[text] |= ng.load(output).info()
            output.unlink()
        return done[text]

    return train


def test_training_in_fixed_memory(bounded, large, figure):
    ours, small = bounded(large), bounded(large.with_name("train.txt"))
    figure("Cap on memory and page cache", f"{CAP / 1e9} GB" if ours["capped"] else "none")
    figure("The model", f"{sum(ours['ngrams']):,} n-grams, {ours['bytes'] / 1e9:.1f} GB")
    times = [run["seconds"] / sum(run["ngrams"]) * 1e9 for run in (ours, small)]
    cells = *(f"{ns:.0f} ns" for ns in times), f"{times[0] / times[1]:.2f} times"
    figure("Time per n-gram, against 20 million tokens", *cells)


def test_against_lmplz(builds, bounded, large, figure):
    ours, folder = bounded(large), builds.folder
    arpa, binary, patience = folder / "large.arpa", folder / "large.bin", PATIENCE * ours["seconds"]
    steps = [
        ["lmplz", "-o", 5, "-S", "2G", "-T", folder, "--text", large, "--arpa", arpa],
        # A probing model is written all over at random, which under the cap would not end.
        ["build_binary", "-S", "1G", "-T", folder / "sort", "-w", "mmap", "trie", arpa, binary],
    ]
    runs = []

    def build():
        for step in steps:
            if not runs or runs[-1]["status"] == 0:
                kept = arpa.stat().st_size if runs else 0
                runs.append(watched(folder, patience - sum(r["seconds"] for r in runs), *step))
                runs[-1]["disk_bytes"] += kept

    build()
    for path in arpa, binary:
        path.unlink(missing_ok=True)
    over = "" if runs[-1]["status"] == 0 else "over "
    seconds, name = (
        sum(run["seconds"] for run in runs),
        ("Training on 200 million tokens, 90% of them sampled, against `lmplz` and a KenLM trie"),
    )
    figure(
        name,
        f"{ours['seconds']:.0f} s",
        f"{over}{seconds:.0f} s",
        f"{over}{seconds / ours['seconds']:.1f}x",
    )
    figure("The part of that which `lmplz` takes", "", f"{runs[0]['seconds']:.0f} s")
    for name, key in ("memory that cannot be reclaimed", "peak_bytes"), ("disk", "disk_bytes"):
        mine, theirs = ours[key], max(run[key] for run in runs)
        cells = f"{mine / 1e9:.2f} GB", f"{theirs / 1e9:.2f} GB", f"{mine / theirs:.2f} times"
        figure(f"Peak of {name}", *cells)


def test_scoring_a_large_file(builds, race, figure):
    if not shutil.which("query"):
        pytest.skip("query is not on PATH")
    text = builds.folder / "repeated.txt"
    text.write_bytes((builds.texts / "heldout.txt").read_bytes() * 40)
    peer, ours = builds.kenlm("train", 5).warm(), builds.ours("train", 5, "kneser-ney").warm()

    def run(*command):
        with open(text) as stdin:
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(command, stdin=stdin, check=True, **quiet)

    times = race(
        lambda: run(*OURS, "score", ours, text), lambda: run("query", "-v", "sentence", peer), 2
    )
    figure("`ngram-fast score` on 44 million tokens, against KenLM's `query`", *times.cells(1, "s"))
    text.unlink()


def test_two_dask_workers(texts, figure, tmp_path):
    distributed = pytest.importorskip("distributed")

    class CountedError(Exception):
        pass

    def stop_once_counted(stage, *_):
        if stage == "linking":
            raise CountedError

    def count(client):
        started = time.perf_counter()
        with pytest.raises(CountedError):
            ng.train(texts / "train.txt", 5, client=client, progress=stop_once_counted)
        return time.perf_counter() - started

    def best(workers):
        with (
            distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                local_directory=tmp_path,
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            return min(count(client) for _ in range(3))

    one, two = best(1), best(2)
    cells = f"{two:.1f} s", f"{one:.1f} s", f"{one / two:.2f}x"
    figure("Counting 20 million tokens on two Dask workers, against one", *cells)
