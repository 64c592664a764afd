"""Every public name has a complete docstring, and its examples print what they show."""

import doctest
import inspect
import re
import sys
from enum import Enum
from pathlib import Path

import pytest

import ngram_fast as ng
from tests.public_api import MODULES, described, docstring, public_objects, sections

REFERENCE = Path(__file__).parents[2] / "docs/reference"
# The members of these have only a summary, since pyctcdecode's `LanguageModel` has them in full.
LIKE_LANGUAGE_MODEL = re.compile(r"\.(Abstract|Multi)LanguageModel\.")
PUBLIC = {name: it for name, it in public_objects().items() if not LIKE_LANGUAGE_MODEL.search(name)}
CALLS = [name for name, value in PUBLIC.items() if inspect.isroutine(value)]
CLASSES = [name for name, value in PUBLIC.items() if inspect.isclass(value)]
# Other calls make these, so their constructors are private.
MADE_FOR_USERS = {
    "ngram_fast.Model",
    "ngram_fast.State",
    "ngram_fast.Vocabulary",
    "ngram_fast.decode.Stream",
}
INSTALLED_BY_EXAMPLES = ["kenlm", "pyctcdecode"] + [
    f"pyctcdecode.{name}" for name in ("alphabet", "constants", "decoder", "language_model")
]


def parameters_of(value):
    return inspect.signature(value).parameters.keys() - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_name_has_a_summary_and_an_example(name):
    found = sections(PUBLIC[name])
    assert found["Summary"].split("\n\n")[0].strip().endswith(".")
    assert ">>>" in found.get("Examples", "")


@pytest.mark.parametrize("name", CALLS)
def test_a_call_describes_its_parameters_and_no_others(name):
    assert described(sections(PUBLIC[name]).get("Parameters", "")) == parameters_of(PUBLIC[name])


@pytest.mark.parametrize("name", CALLS)
def test_a_call_says_what_it_returns(name):
    found = sections(PUBLIC[name])
    returns_nothing = inspect.signature(PUBLIC[name]).return_annotation in (None, "None")
    assert returns_nothing or described(found.get("Returns") or found.get("Yields", ""))


@pytest.mark.parametrize("name", [name for name in CLASSES if name not in MADE_FOR_USERS])
def test_a_class_describes_its_parameters_or_its_fields(name):
    value, found = PUBLIC[name], sections(PUBLIC[name])
    if issubclass(value, Exception):
        wanted = set()
    else:
        wanted = set(value.__members__) if issubclass(value, Enum) else parameters_of(value)
    parameters = described(found.get("Parameters", ""))
    assert parameters <= wanted <= parameters | described(found.get("Attributes", ""))


def test_compiled_and_inherited_methods_and_properties_count_as_public():
    names = "Model.score", "Model.vocabulary", "Vocabulary.index", "compat.kenlm.Model.BaseScore"
    assert {f"ngram_fast.{name}" for name in names} <= PUBLIC.keys()


def test_the_reference_has_every_name():
    pages = "".join(page.read_text("utf-8") for page in REFERENCE.glob("*.md"))
    # A class brings its members with it.
    names = {name for name in PUBLIC if name.rpartition(".")[0] in MODULES}
    assert names - set(re.findall(r"^::: (\S+)", pages, re.MULTILINE)) == set()


@pytest.fixture
def own_modules(monkeypatch):
    """Undo what the examples of `install` do."""
    monkeypatch.setattr(sys, "meta_path", sys.meta_path.copy())
    saved = {name: sys.modules.get(name) for name in INSTALLED_BY_EXAMPLES}
    yield
    for name, module in saved.items():
        sys.modules.pop(name, None)
        if module:
            sys.modules[name] = module


@pytest.mark.usefixtures("own_modules")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # No name is given, so an example runs as it is pasted.
    examples = doctest.DocTestParser().get_doctest(docstring(PUBLIC[name]), {}, name, None, 0)
    report = []
    results = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
    assert not results.failed, "".join(report)


@pytest.mark.parametrize("name", ["score", "token_scores"])
def test_a_compiled_method_has_a_signature_with_real_defaults(name):
    method = getattr(ng.train(["a b"]), name)
    assert inspect.isbuiltin(method)
    assert str(inspect.signature(method)) == "(sentence, bos=True, eos=True)"
