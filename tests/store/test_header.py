"""What a later release may put in a header asks for an upgrade, and only the rule sets scores."""

import json
from dataclasses import replace
from functools import cache
from typing import Annotated

import pytest
from xxhash import xxh3_64_intdigest, xxh3_128_digest

import ngram_fast as ng
from _ngram_core.smoothing import registry, witten_bell
from _ngram_core.smoothing.setting import Setting
from _ngram_core.store.container import MAGIC, PREAMBLE, VERSION
from _ngram_core.table.smoothed import Smoothing

TEXT = ["a b c", "a b", "c a d", "b b a c"]
QUERIES = ["a b c", "d d c b", "x a"]


@cache
def file_of(name):
    if name == "mixture":
        model = ng.mix([ng.train(TEXT), ng.train(TEXT, 2, "witten-bell")])
    else:
        model = ng.train(TEXT, 3, "witten-bell", name)
    return bytes(model._parts().container.data)


def header_of(data):
    return json.loads(data[PREAMBLE.unpack_from(data)[2] :])


def framed(body, header):
    text = json.dumps(header).encode()
    preamble = PREAMBLE.pack(MAGIC, VERSION, len(body), len(text), xxh3_128_digest(text))
    return preamble + body[PREAMBLE.size :] + text


def changed(data, path, value):
    header = node = header_of(data)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    return framed(data[: PREAMBLE.unpack_from(data)[2]], header)


def with_last_component(data, component):
    header = header_of(data)
    last = header["sections"][-1]
    last[2:] = len(component), xxh3_64_intdigest(component)
    return framed(data[: last[1]] + component, header)


def records(node, path=()):
    """Yield the path of every JSON object but the estimator's own options."""
    if isinstance(node, dict) and path[-1:] != ("options",):
        yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from records(node[key], (*path, key))


@pytest.fixture
def load(tmp_path):
    def load(data, **options):
        (tmp_path / "model").unlink(missing_ok=True)
        (tmp_path / "model").write_bytes(data)
        return ng.load(tmp_path / "model", **options)

    return load


@pytest.mark.parametrize("mmap", [True, False])
@pytest.mark.parametrize("name", ["both", "trie", "mixture"])
def test_an_unknown_field_in_any_record(name, mmap, load):
    paths = list(records(header_of(file_of(name))))
    assert len(paths) >= 9
    for path in paths:
        with pytest.raises(ng.ModelFileError, match=r"field 'novelty'.*upgrade"):
            load(changed(file_of(name), (*path, "novelty"), 1), mmap=mmap)


@pytest.mark.parametrize(
    "path",
    [
        ("model", "kind"),
        ("model", "rule"),
        ("model", "vocabulary", "layout"),
        ("model", "trie", "columns", 0, "name"),
        ("tokenizer", "unit"),
        ("tokenizer", "splitting"),
    ],
    ids=lambda path: path[-1],
)
def test_an_unknown_choice(path, load):
    data = changed(file_of("both"), path, "novelty")
    for file in data, with_last_component(file_of("mixture"), data):
        with pytest.raises(ng.ModelFileError, match=r"novelty.*upgrade") as raised:
            load(file)
        assert "damaged" not in str(raised.value)


def test_an_unknown_normalisation(load):
    with pytest.raises(ng.ModelFileError, match=r"stem.*upgrade"):
        load(changed(file_of("both"), ("tokenizer", "normalize"), ["stem"]))


@pytest.mark.parametrize(
    ("key", "value"), [("kind", 1), ("rule", None), ("ngrams", [7, True, 9]), ("smoothing", {})]
)
def test_a_value_that_no_release_writes_is_damage(key, value, load):
    with pytest.raises(ng.ModelFileError, match="damaged"):
        load(changed(file_of("both"), ("model", key), value))


def test_a_mixture_holds_a_mixture(load):
    inner = load(file_of("mixture"))
    outer = load(with_last_component(file_of("mixture"), file_of("mixture")))
    first = ng.train(TEXT)
    for word in "abcd":
        expected = (10 ** first.logprob(word, "a b") + 10 ** inner.logprob(word, "a b")) / 2
        assert 10 ** outer.logprob(word, "a b") == pytest.approx(expected)
    assert [part["smoothing"] for part in outer.info()["components"]] == ["add-one", "mixture"]


@pytest.mark.parametrize("name", ["stupid-backoff", "trial"])
def test_scores_that_do_not_sum_to_one_are_refused_under_any_name(name, monkeypatch):
    monkeypatch.setitem(registry.ESTIMATORS, "trial", "stupid_backoff.stupid_backoff")
    with pytest.raises(ng.OptionError, match="no perplexity"):
        ng.compare(TEXT, QUERIES, smoothings=[name])
    with pytest.raises(ng.OptionError, match="a class model"):
        ng.train_classes(TEXT, classes=2, smoothing=name)


def test_options_named_like_a_rules_constants_change_no_score(monkeypatch):
    setting = Setting(0, 1, "")

    def trial(alpha: Annotated[float, setting] = 0.5, k: Annotated[float, setting] = 0.5):
        found = Smoothing(k=k, alpha=alpha, notes={"sum": k + alpha})
        return lambda table, job: replace(witten_bell.witten_bell()(table, job), smoothing=found)

    monkeypatch.setattr(witten_bell, "trial", trial, raising=False)
    monkeypatch.setitem(registry.ESTIMATORS, "trial", "witten_bell.trial")
    model, plain = ng.train(TEXT, 3, "trial", alpha=0.25), ng.train(TEXT, 3, "witten-bell")
    assert list(map(model.score, QUERIES)) == list(map(plain.score, QUERIES))
    assert model.perplexity(QUERIES) == plain.perplexity(QUERIES)
    assert model.extend(QUERIES).info()["parameters"] == {"k": 0.5, "alpha": 0.25, "sum": 0.75}
    with pytest.raises(ng.OptionError, match="alpha must be a number from 0 to 1"):
        ng.train(TEXT, 3, "trial", alpha=2)
