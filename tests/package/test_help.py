"""The command's help describes every option, and its examples run."""

import json
import re
import shlex

import click
import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.cli.main import VERBS, application
from tests.command import output, run

EXAMPLE = re.compile(r"^ +ngram-fast (.*)", re.MULTILINE)


def command(verb):
    return application.get_command(click.Context(application), verb)


@pytest.fixture
def files(corpus, held_out, tmp_path, monkeypatch):
    """Make the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name, lines in ("corpus", corpus[:1000]), ("more", corpus[1000:]), ("dev", held_out):
        (tmp_path / f"{name}.txt").write_text("\n".join(lines))
    (tmp_path / "crawl.jsonl").write_text(json.dumps({"text": corpus[0]}))
    model = ng.train("corpus.txt", smoothing="witten-bell", output="model.ngf")
    model.to_arpa("model.arpa.gz")
    ng.train("more.txt", output="other.ngf")
    labels = ["<pad>", "|", *sorted(set("".join(model.vocabulary[3:])))]
    (tmp_path / "vocab.json").write_text(json.dumps({name: i for i, name in enumerate(labels)}))
    np.save("frames.npy", np.eye(len(labels)))


def test_the_list_of_verbs_cuts_no_summary_short():
    lines = output("--help")
    listed = lines[lines.index("Commands:") + 1 :]
    assert [line.split()[0] for line in listed] == list(VERBS)
    assert [line for line in listed if line.endswith("...")] == []


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_is_described_in_a_sentence(verb):
    options = [each for each in command(verb).params if isinstance(each, click.Option)]
    assert [each.name for each in options if not re.fullmatch(r"[A-Z].*\.", each.help or "")] == []


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("verb", VERBS)
def test_the_examples_run(verb):
    examples = [shlex.split(line) for line in EXAMPLE.findall(command(verb).help)]
    assert {arguments[0] for arguments in examples} == {verb}
    for arguments in examples:
        result = run(*arguments)
        assert result.returncode == 0, (arguments, result.stderr)
