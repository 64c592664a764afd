"""The library and the command behind one face, so that a test is written once for both."""

import io
import json
import math
import signal
import sys
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.cli.main import main
from ngram_fast.decode import CTCDecoder


class Refusal(ng.InputError, ng.OptionError, ng.ModelFileError):
    """The command's error line, which does not tell the error's class."""


class Notice(ng.ArpaWarning, ng.DiscountWarning):
    """Likewise its warning line."""


def call(*arguments, stdin=b"", **options):
    """Run the command in this process, which is far quicker than starting one."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    argv = ["ngram-fast", *map(str, arguments), *(flag.removesuffix("=True") for flag in flags)]
    stdout, stderr = io.StringIO(), io.StringIO()
    streams = {"stdin": io.TextIOWrapper(io.BytesIO(stdin)), "stdout": stdout, "stderr": stderr}
    handler = signal.getsignal(signal.SIGTERM)
    try:
        with (
            patch.multiple(sys, argv=argv, **streams),
            warnings.catch_warnings(action="always", category=UserWarning),
            pytest.raises(SystemExit) as ended,
        ):
            main()
    finally:
        signal.signal(signal.SIGTERM, handler)
    complaints = stderr.getvalue().splitlines()
    if ended.value.code:
        (line,) = complaints
        assert line.startswith("ngram-fast: error: ")
        raise Refusal(line.removeprefix("ngram-fast: error: "))
    for line in complaints:
        if line.startswith("ngram-fast: note: "):
            continue
        assert line.startswith("ngram-fast: warning: ")
        warnings.warn(line.removeprefix("ngram-fast: warning: "), Notice, stacklevel=2)
    return stdout.getvalue().split("\n")[:-1]


class Library:
    """A source is a path, or bytes that come as a stream."""

    train = staticmethod(lambda source, **options: ng.train(_opened(source), **options))
    load = staticmethod(ng.load)

    def evaluate(self, model, source, **options):
        return vars(model.evaluate(_opened(source), **options))

    def scores(self, model, source, **options):
        blocks = model.score_stream(_opened(source), **options)
        return [score for block in blocks for score in block["logprob"].tolist()]

    def sample(self, model):
        return list(model.sample_tokens(1, seed=0))

    def export(self, model, path):
        model.to_arpa(path)

    def decode(self, model, labels, frames, **options):
        return CTCDecoder(labels, model, **options).decode(frames)


class Command:
    """Bytes come on standard input."""

    def train(self, source, **options):
        return self._make("train", source, **options)

    def load(self, path, **options):
        return self._make("convert", path, **options)

    def evaluate(self, model, source, **options):
        with _saved(model) as path:
            (record,) = _records("perplexity", path, source=source, **options)
        return {key: math.inf if value is None else value for key, value in record.items()}

    def scores(self, model, source, **options):
        with _saved(model) as path:
            rows = _records("score", path, source=source, **options)
        return [-math.inf if row["logprob"] is None else row["logprob"] for row in rows]

    def sample(self, model):
        with _saved(model) as path:
            return [json.loads(line)["tokens"] for line in call("sample", path, "--json", seed=0)]

    def export(self, model, path):
        with _saved(model) as saved:
            call("convert", saved, output=path)

    def decode(self, model, labels, frames, **options):
        with _saved(model) as path:
            np.save(array := path.with_name("frames.npy"), frames)
            (names := path.with_name("labels.json")).write_text(json.dumps(labels))
            (text,) = call("decode", path, array, labels=names, **options)
        return text

    def _make(self, verb, source, **options):
        with tempfile.TemporaryDirectory() as folder:
            output = options.setdefault("output", Path(folder, "model.ngf"))
            _records(verb, source=source, **options)
            return ng.load(output, mmap=False)


def _opened(source):
    return io.BytesIO(source) if isinstance(source, bytes) else source


def _records(*arguments, source, **options):
    path, stdin = ("-", source) if isinstance(source, bytes) else (source, b"")
    return list(map(json.loads, call(*arguments, path, "--json", stdin=stdin, **options)))


@contextmanager
def _saved(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.ngf"))
        yield path


both = pytest.mark.parametrize("via", [Library(), Command()], ids=["library", "command"])
