"""Every public name has a complete docstring, and its examples print what they show."""

import doctest
import inspect
import sys

import numpy as np
import pytest

import ngram_fast as ng
from tests.public_api import docstring, public_objects

PUBLIC = public_objects()


@pytest.fixture
def own_modules():
    """Undo what the examples of `install` do."""
    saved = {name: sys.modules.get(name) for name in ("kenlm", "pyctcdecode")}
    yield
    for name, module in saved.items():
        sys.modules.pop(name, None)
        if module:
            sys.modules[name] = module


@pytest.mark.usefixtures("own_modules")
@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in docstring(PUBLIC[name])])
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"ng": ng, "np": np}
    examples = doctest.DocTestParser().get_doctest(docstring(PUBLIC[name]), names, name, None, 0)
    report = []
    results = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert not results.failed, "".join(report)


@pytest.mark.parametrize("name", ["score", "token_scores"])
def test_a_compiled_method_has_a_signature_with_real_defaults(name):
    method = getattr(ng.train(["a b"]), name)
    assert inspect.isbuiltin(method)
    assert str(inspect.signature(method)) == "(sentence, bos=True, eos=True)"
