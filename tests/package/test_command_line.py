import gzip
import os
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

import ngram_fast as ng
from tests.command import COMMAND, error, output, records, run
from tests.corpora import train

TEXT = "the café is open\nthe café is shut\nthe cat is [red]here\n"


@pytest.fixture
def model(tmp_path):
    return ng.train(TEXT.splitlines(), output=tmp_path / "model.ngf")


def test_train(model, tmp_path):
    (tmp_path / "text").write_text(TEXT, encoding="latin-1")
    new = tmp_path / "new.ngf"
    assert records("train", tmp_path / "text", "-o", new, "--encoding=latin-1") == [model.info()]
    assert records("train", "-o", new, stdin=gzip.compress(TEXT.encode())) == [model.info()]
    options = ["--order=5", "--smoothing=add-k", "--k=2", "--unit=char", "--storage=trie"]
    output("train", "-", "-o", new, *options, stdin=TEXT.encode())
    expected = ng.train(TEXT.splitlines(), 5, "add-k", "trie", unit="char", k=2)
    assert records("info", new) == [expected.info()]


def test_score_keeps_a_row_for_each_line(model):
    lines = ["the café", "", "never is"]
    stdin = "\n".join(lines).encode()
    assert output("score", model.path, stdin=stdin) == [f"{model.score(s):.6f}" for s in lines]
    assert records("score", model.path, "--no-eos", stdin=stdin)[2] == {
        "logprob": model.score("never is", eos=False),
        "tokens": 2,
        "unknown": 1,
    }


def test_score_answers_each_line_as_it_comes(model):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "score", model.path], bufsize=0, **pipes) as process:
        for line in "the cat", "is open":
            process.stdin.write(f"{line}\n".encode())
            assert float(process.stdout.readline()) == pytest.approx(model.score(line), abs=1e-6)


def test_perplexity(model, tmp_path):
    expected = model.evaluate(TEXT.splitlines())
    assert records("perplexity", model.path, stdin=TEXT.encode()) == [vars(expected)]
    first_line = output("perplexity", model.path, stdin=TEXT.encode())[0]
    assert first_line.split() == ["perplexity", f"{expected.perplexity:.4f}"]
    mle = ng.train(["a"], smoothing="mle", output=tmp_path / "mle.ngf")
    assert records("perplexity", mle.path, stdin=b"b")[0]["perplexity"] is None


def test_sample_and_predict(model):
    options = ["-n", 20, "--seed", 3, "--prompt", "the", "--top-k", 5]
    expected = model.sample(20, "the", 3, top_k=5)
    assert output("sample", model.path, *options) == expected
    assert [record["text"] for record in records("sample", model.path, *options)] == expected
    found = records("predict", model.path, "<s>", "the", "-k", 2, "--prefix", "ca")
    assert [tuple(record.values()) for record in found] == model.predict("<s> the", 2, "ca")


def test_errors_take_one_line(model, tmp_path):
    assert "no file" in error("train", tmp_path / "missing", "-o", tmp_path / "new")
    assert "empty" in error("train", "-o", tmp_path / "new")
    assert "order" in error("train", "-o", model.path, "--order", 0)
    assert "order" in error("train", "-o", model.path, "--order", "x")
    assert "--encoding" in error("score", model.path, stdin=b"caf\xe9")
    assert "no file" in error("info", tmp_path / "missing")
    assert "not an ngram_fast model" in error("info", __file__)
    assert "frobnicate" in error("frobnicate")
    assert os.listdir(tmp_path) == ["model.ngf"]


def test_a_warning_takes_one_line(tmp_path):
    result = run("train", "-o", tmp_path / "new", "--smoothing", "kneser-ney", stdin=b"a b")
    assert result.returncode == 0
    assert result.stderr.startswith(b"ngram-fast: warning: too few")
    assert result.stderr.count(b"\n") == 1


def test_version():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    assert output("--version") == [f"ngram-fast {project['project']['version']}"]


def test_a_closed_pipe_is_no_error_message(model):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "sample", model.path, "-n", "9999999"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def on_a_terminal(*arguments):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    shown = b""
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown


def test_a_terminal_gets_progress_but_no_control_codes_from_text(tmp_path):
    (tmp_path / "text").write_text("\x1b[31mred\n")
    shown = on_a_terminal("train", tmp_path / "text", "-o", tmp_path / "m", "--smoothing", "mle")
    assert b"counting" in shown
    assert on_a_terminal("sample", tmp_path / "m").strip() == rb"\x1b[31mred"


def test_reworking_verbs(corpus, held_out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in ("a", corpus[:700]), ("b", corpus[700:]), ("dev", held_out):
        (tmp_path / name).write_text("\n".join(lines))

    def made(*arguments):
        return records(*arguments)[0]["fingerprint"]

    whole = ng.train(corpus, 3, "witten-bell")
    made("train", "a", "-o", "a.ngf", "--smoothing", "witten-bell")
    made("train", "b", "-o", "b.ngf")
    assert made("merge", "a.ngf", "b.ngf", "-o", "all.ngf") == whole.fingerprint
    assert made("extend", "a.ngf", "b", "-o", "x.ngf") == whole.fingerprint
    tuned = whole.resmooth("interpolated", 2, tune_on=held_out)
    options = "--smoothing", "interpolated", "--order", 2, "--tune-on", "dev"
    assert made("resmooth", "all.ngf", "-o", "x.ngf", *options) == tuned.fingerprint
    pruned = whole.prune(size=2000, quantize=8)
    assert (
        made("prune", "all.ngf", "-o", "x.ngf", "--size=2000", "--quantize=8") == pruned.fingerprint
    )

    made("convert", "all.ngf", "-o", "counts.gz", "--counts")
    options = "--counts", "--smoothing", "witten-bell"
    assert made("train", "counts.gz", "-o", "x.ngf", *options) == whole.fingerprint
    made("convert", "all.ngf", "-o", "all.arpa")
    output("train", "a", "b", "-o", "direct.arpa", "--smoothing", "witten-bell")
    assert (tmp_path / "direct.arpa").read_bytes() == (tmp_path / "all.arpa").read_bytes()
    made("convert", "all.arpa", "-o", "x.ngf", "--storage", "trie")
    assert ng.load("x.ngf").perplexity(held_out) == whole.perplexity(held_out)
    assert output("verify", "x.ngf") == []

    classes = ng.train_classes(corpus, classes=10, seed=1)
    assert made("train", "a", "b", "-o", "c.ngf", "--classes=10", "--seed=1") == classes.fingerprint
    mixed = ng.mix([whole, classes], tune_on=held_out)
    assert made("mix", "all.ngf", "c.ngf", "-o", "x.ngf", "--tune-on", "dev") == mixed.fingerprint
    assert any(line.startswith("components") for line in output("info", "x.ngf"))

    assert "also an input" in error("prune", "all.arpa", "-o", "all.arpa", "--size", 999)
    assert "holds no counts" in error("convert", "all.ngf", "--counts", "-o", "a")
    made("convert", "a.ngf", "-o", "counts.gz", "--counts")
    assert "--weights" in error("mix", "a.ngf", "b.ngf", "-o", "x.ngf", "--weights", "half")
    assert ng.load("x.ngf").fingerprint == mixed.fingerprint


def test_training_options(corpus, tmp_path):
    options = "--normalize=upper,digits", "--min-count=2", "--max-vocabulary=2", "--cutoffs=0,1"
    expected = ng.train(
        corpus, normalize="upper,digits", min_count=2, max_vocabulary=2, cutoffs=[0, 1]
    )
    (found,) = records("train", "-o", tmp_path / "m", *options, stdin="\n".join(corpus).encode())
    assert found["fingerprint"] == expected.fingerprint


def test_compare(corpus, held_out, tmp_path):
    (tmp_path / "dev").write_text("\n".join(held_out))
    options = "--test", tmp_path / "dev", "--orders=1,2", "--smoothings=mle,witten-bell"
    stdin = "\n".join(corpus).encode()
    table = output("compare", *options, "--plot", tmp_path / "chart.png", stdin=stdin)
    expected = [ng.train(corpus, n, "witten-bell").perplexity(held_out) for n in (1, 2)]
    assert table[-1].split()[1::2] == [f"{value:,.1f}" for value in expected]
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert records("compare", *options, stdin=stdin)[-1]["perplexity"] == pytest.approx(expected[1])


def test_arguments_are_utf8_in_any_locale(model):
    assert output("predict", model.path, "café", "-k", 1)[0].startswith("is\t")


def test_a_terminated_run_leaves_no_temporary_file(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "train", "-o", tmp_path / "m"], stdin=subprocess.PIPE
    ) as child:
        # More than a pipe holds, so the command is reading by the time that this returns.
        child.stdin.write(b"a b\n" * 100_000)
        child.stdin.flush()
        child.terminate()
        assert child.wait() == 143
    assert os.listdir(tmp_path) == []


def test_bench(corpus, tmp_path):
    for smoothing in "stupid-backoff", "kneser-ney":
        train(corpus, 3, smoothing, output=tmp_path / "model")
        (times,) = records("bench", tmp_path / "model", "--seconds=0", stdin=b"w1 w2\n\nnever\n")
        assert ("sample_per_token" in times) == (smoothing == "kneser-ney")
        assert times.keys() > {"load", "score_per_token", "step", "predict"}
        assert min(times.values()) > 0
    assert "is empty" in error("bench", tmp_path / "model", stdin=b"\n")


@pytest.mark.skipif(os.name != "posix", reason="it closes a descriptor before the command starts")
@pytest.mark.parametrize(("descriptor", "name"), [(0, b"input"), (1, b"output")])
def test_a_closed_standard_stream(descriptor, name, tmp_path):
    ng.train(["a b"], output=tmp_path / "model")
    command = [*COMMAND, "score", tmp_path / "model"]
    result = subprocess.run(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(descriptor)
    )
    assert result.returncode
    assert result.stderr.startswith(b"ngram-fast: error: standard %s is closed" % name)
