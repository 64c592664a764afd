"""With its columns on disk, every job gives the bytes that it gives in memory."""

import errno
import io
import os
import pickle
import random
from functools import partial

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import ngram_fast as ng
from _ngram_core.query import bulk_scoring
from _ngram_core.runtime import job
from _ngram_core.runtime import memory_budget as space
from _ngram_core.runtime import system_limits as memory
from _ngram_core.smoothing.registry import ESTIMATORS
from _ngram_core.store import placement
from _ngram_core.table import corpus as corpus_module
from _ngram_core.text import files
from tests.command import error, records
from tests.corpora import train, zipf_corpus

pytestmark = pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
TEXT = zipf_corpus(sentences=4000, words=300, seed=5)


@pytest.fixture
def cramped(monkeypatch, tmp_path):
    """Run a call with every size scaled down, so that a small text needs segments and windows."""

    def run(call, *arguments, **options):
        (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
        opened, new_file = [], space.MemoryBudget.new_file
        with monkeypatch.context() as patch:
            patch.setattr(
                space.MemoryBudget, "new_file", lambda self: opened.append(1) or new_file(self)
            )
            patch.setattr(memory, "LEAST_MEMORY", 0)
            patch.setattr(space, "LEAST_SPILLED", 20_000)
            patch.setattr(job, "ROWS_PER_TASK", 3000)
            patch.setattr(files, "BLOCK_BYTES", 20_000)
            result = call(*arguments, memory="200K", temp_dir=scratch, **options)
        assert len(opened) > 3
        assert not os.listdir(scratch)
        return result

    return run


def content(model):
    return pickle.dumps(model)


@pytest.mark.parametrize("smoothing", ESTIMATORS)
def test_every_smoothing(cramped, smoothing):
    assert content(cramped(train, TEXT, 4, smoothing)) == content(train(TEXT, 4, smoothing))


@pytest.mark.parametrize(
    "options",
    [
        {"order": 1},
        {"order": 7, "unit": "char"},
        {"cutoffs": [0, 0, 1], "smoothing": "add-one"},
        {"cutoffs": [0, 1], "max_vocabulary": 100},
        {"quantize": 6, "storage": "trie"},
        {"storage": "index", "threads": 1},
    ],
    ids=str,
)
def test_options(cramped, options):
    options = {"order": 3, "smoothing": "kneser-ney", **options}
    assert content(cramped(train, TEXT * 2, **options)) == content(train(TEXT * 2, **options))


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_arpa_both_ways(cramped, smoothing, storage, tmp_path):
    model = train(TEXT, 4, smoothing, storage)
    model.to_arpa(expected := tmp_path / "expected.arpa")
    cramped(model.to_arpa, tmp_path / "exported.arpa")
    cramped(ng.train_arpa, TEXT, tmp_path / "trained.arpa", 4, smoothing)
    model.save(tmp_path / "model")
    cramped(ng.load, tmp_path / "model", output=tmp_path / "converted.arpa")
    for name in "exported", "trained", "converted":
        assert (tmp_path / f"{name}.arpa").read_bytes() == expected.read_bytes()
    imported = cramped(ng.load, expected, storage=storage)
    assert content(imported) == content(ng.load(expected, storage=storage))


def test_a_shuffled_arpa_file_with_gaps_and_repeats(cramped, tmp_path):
    train(TEXT, 4, "kneser-ney").to_arpa(path := tmp_path / "model.arpa")
    header, unigrams, *sections, end = path.read_text().split("\n\n")
    rng = random.Random(0)
    for n, section in enumerate(sections):
        title, *lines = section.split("\n")
        sections[n] = "\n".join([title, *rng.choices(lines, k=len(lines))])
    path.write_text("\n\n".join([header, unigrams, *sections, end]))
    assert content(cramped(ng.load, path)) == content(ng.load(path))


def test_reworking(cramped, tmp_path):
    model, other = train(TEXT, 3, "kneser-ney"), train(TEXT[::3], 3, "kneser-ney")
    model.to_counts(counts := tmp_path / "counts")
    for call, *arguments in (
        (model.resmooth, "good-turing"),
        (model.extend, TEXT[:999]),
        (model.prune, 1e-5),
        (model.prune, None, 5000),
        (model.convert, "trie"),
        (ng.merge, [model, other]),
        (ng.train_classes, TEXT, 4, 30),
        (lambda **given: ng.mix([model, other], static=True, **given),),
        (lambda **given: train(counts, 3, "kneser-ney", counts=True, **given),),
    ):
        assert content(cramped(call, *arguments)) == content(call(*arguments))


def test_small_windows_of_the_index(monkeypatch):
    expected = content(train(TEXT, 3, "kneser-ney", "index"))
    monkeypatch.setattr(placement, "WINDOW_BUCKETS", 1)
    assert content(train(TEXT, 3, "kneser-ney", "index")) == expected


def test_wide_counts(cramped, monkeypatch):
    """As a corpus of more than 2^32 tokens has."""
    expected = content(train(TEXT, 3, "kneser-ney"))
    monkeypatch.setattr(corpus_module, "MOST_NARROW_COUNT", 10)
    assert content(cramped(train, TEXT, 3, "kneser-ney")) == expected


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("ends", ["{}", "<s> {} </s>", "  {} </s> \n\nw1 w2\n"])
def test_a_line_longer_than_any_block(cramped, unit, ends, tmp_path, monkeypatch):
    text = "w2 w1\n" + ends.format(" ".join([*TEXT[:2000], "<s>", "</s>", *TEXT[2000:]]))
    (path := tmp_path / "text").write_text(text)
    lines = text.splitlines()
    assert content(cramped(train, path, unit=unit)) == content(train(lines, unit=unit))

    model = train(TEXT[:100], 4, "kneser-ney", unit=unit)
    expected = model.evaluate(lines)
    monkeypatch.setattr(files, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(bulk_scoring, "LONG_LINE_BYTES", 3000)
    assert vars(model.evaluate(path)) == pytest.approx(vars(expected))
    found = [score for block in model.score_stream(path) for score in block["logprob"]]
    assert found == pytest.approx(model.score_batch(lines).tolist())


@pytest.mark.parametrize(
    ("given", "size"),
    [("2G", 2**31), ("1.5 GiB", 3 * 2**29), ("300mb", 300 * 2**20), (10**9, 10**9), ("50%", 2**32)],
)
def test_sizes(given, size, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 2**33)
    assert memory.budget(given) == size


@pytest.mark.parametrize("given", ["lots", "2", 2000, -1, 2.5, True, "-2G"])
def test_bad_sizes(given):
    with pytest.raises(ng.OptionError, match="memory must be"):
        train(["a"], memory=given)


@pytest.mark.parametrize(
    ("own", "folder", "limit", "used"),
    [
        ("0::/jobs/one", "jobs", "memory.max", "anon"),
        ("0::/hidden/by/a/container", "", "memory.high", "anon"),
        ("5:cpu:/\n4:memory:/jobs/one", "memory/jobs/one", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_the_default_heeds_cgroups(own, folder, limit, used, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(own)
    (tmp_path / "jobs/one").mkdir(parents=True)
    (tmp_path / "jobs/one/memory.max").write_text("max\n")
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / folder / limit).write_text("500000000\n")
    (tmp_path / folder / "memory.stat").write_text(f"file 300000000\n{used} 100000000\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert memory.budget(None) == 320_000_000


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def lay_out(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        memory._cpu_quotas.cache_clear()

    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    yield lay_out
    memory._cpu_quotas.cache_clear()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 900, "memory.stat": "anon 100\nfile 500\nshmem 300"}),
        (
            "4:memory:/docker/abc",
            {
                "memory/memory.limit_in_bytes": 9223372036854771712,
                "memory/memory.stat": "rss 1\nshmem 1\nhierarchical_memory_limit 900\n"
                "total_cache 500\ntotal_rss 100\ntotal_shmem 300",
            },
        ),
    ],
)
def test_shared_memory_and_hidden_limits_count(own, files, cgroups):
    cgroups(own, files)
    assert memory.free_memory() == 500


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/hidden", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        (
            "3:cpu,cpuacct:/hidden",
            {"cpu,cpuacct/cpu.cfs_quota_us": 200000, "cpu,cpuacct/cpu.cfs_period_us": 50000},
            4,
        ),
    ],
)
def test_the_default_threads_heed_the_cpu_quota(own, files, cores, cgroups, monkeypatch):
    cgroups(own, files)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (job.thread_count(None), job.thread_count(99)) == (cores, 99)


def test_the_callers_arrays_are_ordinary_ones(cramped, tmp_path):
    made, model = [], train(TEXT, 2, "witten-bell")

    def make(*_):
        made.append(np.zeros(100_000))

    def making(items):
        for number, item in enumerate(items):
            if number % 500 == 0:
                make()
            yield item

    class File(io.BytesIO):
        def read1(self, size=-1):
            make()
            return super().read1(size)

    class Lines:
        def __iter__(self):
            make()
            return iter(TEXT)

    model.to_counts(tmp_path / "counts")
    counts = (tmp_path / "counts").read_bytes()
    for call in (
        partial(train, making(TEXT)),
        partial(train, Lines()),
        partial(train, [making(line.split()) for line in TEXT[:3]] + TEXT),
        partial(train, File("\n".join(TEXT).encode())),
        partial(train, making([File(counts)]), 2, counts=True),
        partial(train, TEXT, progress=make, threads=2),
        partial(train, TEXT, 3, "interpolated", tune_on=making(TEXT)),
        partial(ng.train_classes, making(TEXT), 3, 20),
        partial(ng.mix, [model, model], tune_on=making(TEXT), static=True),
        partial(ng.compare, making(TEXT), TEXT, smoothings=["add-one"]),
        partial(model.extend, making(TEXT)),
    ):
        made.clear()
        cramped(call)
        assert set(map(get_handler_name, made)) == {get_handler_name()}


def test_too_many_words_for_the_memory(cramped, tmp_path):
    with pytest.raises(ng.ResourceError, match=r"different words.*raise memory="):
        cramped(train, (f"word{i}" for i in range(10**9)), output=tmp_path / "model")
    assert os.listdir(tmp_path) == ["scratch"]
    wordy = train(words := [f"word{i}" for i in range(2000)])
    for call in (
        wordy.convert,
        partial(ng.mix, [wordy]),
        partial(train, ["word1"], vocabulary=words),
    ):
        with pytest.raises(ng.ResourceError, match="different words"):
            cramped(call)


def test_a_full_scratch_disk(cramped, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    with pytest.raises(ng.ResourceError, match=r"no room for scratch files in .*temp_dir="):
        cramped(train, TEXT, 4, output=tmp_path / "model")
    assert os.listdir(tmp_path) == ["scratch"]


def test_the_command(tmp_path):
    arguments = "train", "-o", tmp_path / "model"
    (record,) = records(*arguments, "--memory=2G", "--temp-dir", tmp_path, stdin=b"a b")
    assert record["fingerprint"] == train(["a b"]).fingerprint
    assert "at least 256M" in error(*arguments, "--memory=2M")
    assert "scratch files" in error(*arguments, "--temp-dir", tmp_path / "missing")


def test_too_many_ngrams(cramped, monkeypatch, tmp_path):
    train(TEXT, output=tmp_path / "model.arpa")
    monkeypatch.setattr("_ngram_core.table.table.MAX_NGRAMS_PER_ORDER", 9000)
    for call, source in (train, TEXT), (ng.load, tmp_path / "model.arpa"):
        with pytest.raises(ng.InputError, match="limit of 9,000 n-grams"):
            cramped(call, source)
