"""A real Dask cluster, with worker processes on loopback."""

import gzip
import json
import logging
import os
import signal
import warnings
import zipfile
from itertools import compress
from pathlib import Path

import numpy as np
import pytest

import ngram_fast as ng
from tests.ccnet import piece_model
from tests.command import error, output, records, run
from tests.corpora import train, zipf_corpus
from tests.interfaces import call
from tests.text.test_tables import FILES, saved

distributed = pytest.importorskip("distributed")
dask, fsspec = pytest.importorskip("dask"), pytest.importorskip("fsspec")
TEXT = zipf_corpus(sentences=24_000, words=3000, seed=7)


def local_cluster(workers, folder):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        local_cluster(2, tmp_path_factory.mktemp("dask")) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One that is split, one that cannot be, and some that share a part."""
    folder = tmp_path_factory.mktemp("texts")
    parts = [TEXT[:16_000], TEXT[16_000:23_000], [], *([line] for line in TEXT[23_000:23_010])]
    for number, lines in enumerate([*parts, TEXT[23_010:]]):
        data = "\r\n".join(lines).encode("utf-8-sig" if lines else "utf-8")
        (folder / f"{number:02}.txt").write_bytes(gzip.compress(data, 0) if number == 1 else data)
    return sorted(folder.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        {"order": 5, "smoothing": "kneser-ney"},
        {"order": 1},
        {"order": 4, "unit": "char", "normalize": "upper"},
        {"min_count": 3, "cutoffs": [0, 0, 1], "smoothing": "good-turing"},
        {"vocabulary": ["w1", "w2", "never"]},
    ],
    ids=str,
)
def test_the_file_is_that_of_a_local_run(client, files, options):
    assert train(files, client=client, **options).fingerprint == train(TEXT, **options).fingerprint


def test_many_parts_whose_lines_look_like_other_files(client, tmp_path, monkeypatch):
    monkeypatch.setattr("_ngram_core.cluster.file_parts.MOST_PART_BYTES", 500)
    lines = ["w1", *(f"{'BZh' if i % 2 else 'PAR1' + chr(21)} w{i}" for i in range(1000))]
    (path := tmp_path / "text").write_text("\n".join(lines))
    assert train(path, client=client).fingerprint == train(lines).fingerprint


@pytest.mark.parametrize("encoding", ["iso2022_kr", "euc_kr", "utf-8-sig"])
def test_other_encodings(client, encoding, tmp_path):
    lines = ["안녕 하세요 세계"] * 20_000
    (path := tmp_path / "text").write_text("\n".join(lines), encoding)
    assert train(path, client=client, encoding=encoding).fingerprint == train(lines).fingerprint


def test_paths_go_through_fsspec(client, files, tmp_path):
    with zipfile.ZipFile(tmp_path / "texts.zip", "w") as archive:
        for file in files:
            archive.write(file, file.name)
    (tmp_path / "wide").write_text("\n".join(TEXT), "utf-16")
    expected = train(TEXT).fingerprint
    for source in f"file://{files[0].parent}/*.txt", f"zip://*.txt::{tmp_path}/texts.zip":
        assert train(source, client=client).fingerprint == expected
    assert train(tmp_path / "wide", client=client, encoding="utf-16").fingerprint == expected


@pytest.mark.parametrize("stage", ["reading on the cluster", "counting on the cluster"])
def test_a_worker_is_killed_in_mid_job(client, files, stage):
    client.wait_for_workers(2)
    pids, killed = client.run(os.getpid), []

    def kill_the_busiest(reported, done, _):
        if (reported, done) == (stage, 1):
            held = client.has_what()
            killed.append(max(pids, key=lambda worker: len(held[worker])))
            assert held[killed[0]]
            os.kill(pids[killed[0]], signal.SIGKILL)

    model = train(files, 4, "kneser-ney", client=client, progress=kill_the_busiest)
    assert len(killed) == 1
    assert model.fingerprint == train(TEXT, 4, "kneser-ney").fingerprint


def mappings(path):
    with open("/proc/self/maps") as maps:
        return maps.read().count(path)


def test_scoring(client, files, tmp_path):
    client.wait_for_workers(2)
    model = train(TEXT[::9], 3, "kneser-ney", output=tmp_path / "model")
    assert vars(model.evaluate(files, client=client)) == pytest.approx(vars(model.evaluate(TEXT)))
    blocks = []
    for block in model.score_stream(files, eos=False, client=client):
        blocks.append(block["logprob"])
        assert max(client.run(mappings, model.path).values()) == 1
    assert np.concatenate(blocks).tolist() == model.score_batch(TEXT, eos=False).tolist()


def test_the_command(client, files, tmp_path):
    model, cluster = tmp_path / "model", f"--scheduler={client.scheduler.address}"
    (record,) = records("train", f"file://{files[0].parent}/*", "-o", model, cluster)
    assert record["fingerprint"] == train(TEXT).fingerprint
    documents = tmp_path / "crawl.jsonl"
    documents.write_text("".join(json.dumps({"text": line}) + "\n" for line in TEXT[:9000]))
    assert output("score", model, *files, cluster) == output("score", model, *files)
    here, there = (
        run("score", model, documents, "--max-perplexity=999", *more) for more in ([], [cluster])
    )
    assert (there.stdout, there.stderr) == (here.stdout, here.stderr)
    assert b" of 9,000 documents" in there.stderr
    assert records("perplexity", model, *files, cluster)[0]["sentences"] == len(TEXT)


def test_filtering_with_pieces_and_a_general_model(client, files, tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    pieces = piece_model(TEXT[:500], tmp_path / "sp.model", vocab_size=100)
    split = sentencepiece.SentencePieceProcessor(str(pieces)).encode_as_pieces
    model, general = train(split(TEXT[:50]), output=tmp_path / "model"), train(split(TEXT[50:900]))
    options = {"sentencepiece": pieces, "general_model": general}
    with pytest.raises(ng.OptionError, match="save the model"):
        ng.score_documents(model, files, client=client, **options)
    general.save(tmp_path / "general")
    there = ng.score_documents(model, files, client=client, **options)
    assert there.tolist() == ng.score_documents(model, TEXT, **options).tolist()
    arguments = "score", model.path, *files, "--sentencepiece", pieces, "--max-difference=0"
    kept = call(*arguments, general_model=general.path, scheduler=client.scheduler.address)
    assert kept == list(compress(TEXT, there["cross_entropy_difference"] <= 0)) != []


def test_errors(client, files, tmp_path):
    (tmp_path / "bad").write_bytes(b"w1 w2\n" * 50_000 + b"caf\xe9\n")
    (tmp_path / "empty").touch()
    for source, message in (
        (tmp_path / "bad", r"bad past byte [\d,]+, line \d+: this is not utf-8"),
        (tmp_path / "empty", "is empty"),
        (f"{tmp_path}/*.gz", "no file"),
        (tmp_path, "no regular file"),
        ("nothing://text", "fsspec cannot open"),
        (f"zip://text::{tmp_path}/bad", "fsspec cannot open"),
        ([["a", "b"]], "give paths or URLs"),
    ):
        with pytest.raises(ng.InputError, match=message):
            train(source, client=client)
    with pytest.raises(ng.OptionError, match="also an input"):
        train(f"{tmp_path}/b*", output=tmp_path / "bad", client=client)
    with pytest.raises(ng.OptionError, match="save the model"):
        train(["a"]).evaluate(files, client=client)


@pytest.mark.parametrize("name", [*FILES, "part-0"])
def test_tables(client, name, tmp_path):
    rows = [{"id": at, "body": "\n".join(TEXT[at : at + 2])} for at in range(0, 6000, 2)]
    path = saved(tmp_path, name, FILES.get(name, FILES["a.jsonl"])(rows))
    model = train(path, 2, output=tmp_path / "model", client=client, text_field="body")
    assert model.fingerprint == train(TEXT[:6000], 2).fingerprint
    found = model.perplexity(path, client=client, text_field="body")
    assert found == pytest.approx(model.perplexity(TEXT[:6000]))


def test_patterns_pass_over_dot_files_as_a_shell_does(client, tmp_path):
    folder = tmp_path / ".cache"
    (folder / ".checkpoints").mkdir(parents=True)
    for name, word in ("a.txt", "shown"), ("._a.txt", "hidden"), (".checkpoints/a.txt", "copy"):
        (folder / name).write_text(word)
    for pattern, word in (
        ("*", "shown"),
        ("**/*.txt", "shown"),
        (".*.txt", "hidden"),
        (".c*/*", "copy"),
    ):
        assert train(f"{folder}/{pattern}", client=client).vocabulary[3:] == [word]


class MoodyStore(fsspec.AbstractFileSystem):
    """A folder that wants a password, and refuses each kind of request the first time."""

    protocol = "moody"

    def _folder(self, request):
        if self.storage_options.get("password") != "sesame":
            raise PermissionError("403 Forbidden")
        folder = Path(self.storage_options["folder"])
        if not (folder / request).exists():
            (folder / request).touch()
            raise OSError("503 Service Unavailable")
        return folder

    def info(self, path, **_):
        return {"name": path, "type": "file", "size": (self._folder("info") / path).stat().st_size}

    def cat_file(self, path, start=None, end=None, **_):
        return (self._folder("cat") / path).read_bytes()[start:end]

    def _open(self, path, mode="rb", **_):
        return open(self._folder("open") / path, mode)


def test_a_store_with_a_password_that_refuses_some_requests(client, tmp_path):
    fsspec.register_implementation("moody", MoodyStore, clobber=True)
    (tmp_path / "text").write_text("\n".join(TEXT))
    options = {"client": client, "storage_options": {"password": "sesame", "folder": str(tmp_path)}}
    model = train("moody://text", output=tmp_path / "model", **options)
    assert model.fingerprint == train(TEXT).fingerprint
    (tmp_path / "open").unlink()
    assert model.perplexity("moody://text", **options) == pytest.approx(model.perplexity(TEXT))
    assert (tmp_path / "open").exists()
    with pytest.raises(ng.InputError, match="403 Forbidden"):
        train("moody://text", client=client)
    with pytest.raises(ng.OptionError, match="for a cluster"):
        train(tmp_path / "text", storage_options={})


def test_the_commands_storage_options(client, tmp_path):
    with zipfile.ZipFile(tmp_path / "texts.zip", "w") as archive:
        archive.writestr("a.txt", "a b")
    arguments = (
        "train",
        "zip://*.txt",
        "-o",
        tmp_path / "model",
        "--scheduler",
        client.scheduler.address,
    )
    (record,) = records(
        *arguments, "--storage-options", json.dumps({"fo": f"{tmp_path}/texts.zip"})
    )
    assert record["fingerprint"] == train(["a b"]).fingerprint
    assert "JSON object" in error(*arguments, "--storage-options", "anon=true")


def test_a_scheduler_without_workers(files, tmp_path, monkeypatch):
    monkeypatch.setattr("_ngram_core.cluster.waiting.POLL_SECONDS", 0.05)
    model = train(["a"], output=tmp_path / "model")
    with (
        local_cluster(0, tmp_path) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
    ):
        for work in ng.train, model.perplexity:
            with (
                pytest.warns(UserWarning, match="has no workers; waiting 1 s"),
                pytest.raises(ng.ResourceError, match="has no workers; start some"),
            ):
                work(files, client=client)
        cluster.adapt(maximum=1, interval="10ms")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            assert train(files[-1], client=client).fingerprint == train(files[-1]).fingerprint
