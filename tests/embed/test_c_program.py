"""The example with its own `main`, built by its Makefile in a virtual environment."""

import os
import select
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from itertools import pairwise
from pathlib import Path

import pytest

import _ngram_core
import ngram_fast as ng
from tests import manual
from tests.corpora import train

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not all(map(shutil.which, ["make", "cc", "c++"])),
    reason="needs make, and POSIX compilers for C and C++",
)
STRICT = "-Wall -Wextra -Werror"
# The program must find the package through its virtual environment alone.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c_program")
    shutil.copytree(Path(__file__).parents[2] / "examples/c_api", folder, dirs_exist_ok=True)
    venv.create(environment := folder / "an environment", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    ours = (Path(package.__file__).parents[1] for package in (ng, _ngram_core))
    (packages / "borrowed.pth").write_text("\n".join(map(str, [*ours, *site.getsitepackages()])))
    make = ["make", "-B", "score_lines", "score_lines_cpp", f"PYTHON={environment}/bin/python"]
    flags = [f"CFLAGS={STRICT}", f"CXXFLAGS=-std=c++11 {STRICT}"]
    subprocess.run([*make, *flags], cwd=folder, env=ENVIRONMENT, check=True)
    return folder


def start(program, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([program, *arguments], env=ENVIRONMENT, encoding="utf-8", **pipes)


@pytest.mark.parametrize(
    ("program", "storage", "normalize"),
    [
        ("score_lines", "index", None),
        ("score_lines", "trie", None),
        ("score_lines_cpp", "both", "upper"),
    ],
)
def test_it_scores_as_python_does(folder, program, storage, normalize, corpus, held_out, tmp_path):
    path = tmp_path / "modèle.ngf"
    model = train(corpus, 4, "kneser-ney", storage, path, normalize=normalize)
    lines = [
        "\ufeffw1 w2",
        *held_out,
        "",
        "\tw1  é\0x w2 \r",
        "<s> w1 </s> <s> w2 </s>",
        "</s>",
        "w1 w2 w3",
    ]
    output, errors = start(folder / program, path, "3").communicate("\n".join(lines), 120)
    assert errors == ""
    assert list(map(float, output.split())) == pytest.approx(model.score_batch(lines), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "there is no file"), ("characters", "one of characters")]
)
def test_a_model_that_it_cannot_use(folder, name, message, tmp_path):
    train(["a b"], unit="char", output=tmp_path / "characters")
    process = start(folder / "score_lines", tmp_path / name)
    assert message in process.communicate("", 120)[1]
    assert process.returncode == 1


def test_an_error_on_a_thread_that_python_did_not_start(folder, corpus, storage, tmp_path):
    train(corpus, 3, storage=storage, output=tmp_path / "model").close()
    process = start(folder / "score_lines", tmp_path / "model")
    # This is more than a pipe holds, so the program has opened the model by the end of it.
    process.stdin.write(f"{'w1 ' * 100}\n" * 5000)
    os.truncate(tmp_path / "model", 0)
    output, errors = process.communicate("", 120)
    assert (process.returncode, output) == (1, "")
    assert "the model file is damaged or has changed" in errors


def test_long_lines_are_scored_before_the_input_ends(folder, corpus, tmp_path):
    model = train(corpus, 3, output=tmp_path / "model")
    process = start(folder / "score_lines", tmp_path / "model")
    process.stdin.write(f"w1{' ' * 2**20}w2\n" * 8)
    process.stdin.flush()
    has_answered = select.select([process.stdout], [], [], 120)[0]
    output, _ = process.communicate("", 120)
    assert has_answered
    assert list(map(float, output.split())) == pytest.approx([model.score("w1 w2")] * 8, abs=1e-6)


def test_it_prints_what_the_manual_shows(folder, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/c-api.md").read_text("utf-8")
    blocks = pairwise(manual.BLOCK.finditer(page))
    commands, output = next(pair for pair in blocks if pair[1]["language"] == "text")
    monkeypatch.chdir(folder)
    manual.shell(commands["body"])
    assert capsys.readouterr().out == output["body"]
