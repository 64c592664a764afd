"""Stored files of each format open whole, and give the answers that they gave when written."""

import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from marisa_trie import BinaryTrie

import ngram_fast as ng
from _ngram_core.store.container import MAGIC
from ngram_fast.compat import kenlm
from tests.command import output
from tests.raw_files import RawFile
from tests.stored_models import FORMAT_2_RECIPES, RECIPES, answers, pickle_answers

DATA = Path(__file__).parents[1] / "data"
FOLDER = DATA / "format1"
NAMES = {1: list(RECIPES), 2: list(FORMAT_2_RECIPES)}
formats = pytest.mark.parametrize("version", NAMES)
every_file = pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in NAMES for name in NAMES[version]]
)


def path_of(version, name):
    return DATA / f"format{version}/{name}.ngf"


@cache
def recorded(version):
    return json.loads((DATA / f"format{version}/answers.json").read_text())


def answers_of(model, name):
    return answers(model, FORMAT_2_RECIPES[name][0])


def assert_as_recorded(found, version, name):
    for question, answer in found.items():
        expected = recorded(version)[name][question]
        if question not in ("fingerprint", "order", "words", "counts"):
            # Another processor's logarithm may differ in its last bits.
            expected = pytest.approx(expected, rel=1e-11, abs=1e-11)
        assert answer == expected, question


@pytest.mark.parametrize("mmap", [True, False])
@every_file
def test_the_answers_are_the_recorded_ones(version, name, mmap):
    model = ng.load(path_of(version, name), mmap=mmap)
    found = {"fingerprint": model.fingerprint, **answers_of(model, name)}
    assert found.keys() == recorded(version)[name].keys()
    assert_as_recorded(found, version, name)


def test_both_formats_recorded_the_same_where_text_is_split_alike():
    for name in (name for name, (text, _) in RECIPES.items() if text != "awkward"):
        found = {key: value for key, value in recorded(2)[name].items() if key != "fingerprint"}
        assert_as_recorded(found, 1, name)


@pytest.mark.parametrize("name", RECIPES)
def test_converting_upgrades_a_file(name, tmp_path):
    model = ng.load(path_of(1, name), output=tmp_path / "new.ngf")
    assert MAGIC + b"\x01" not in (tmp_path / "new.ngf").read_bytes()
    assert model.storage == ng.load(path_of(1, name)).storage
    assert_as_recorded(answers_of(model, name), 1, name)


def test_the_command_upgrades_a_file(tmp_path):
    output("convert", path_of(1, "mixture"), "-o", tmp_path / "new.ngf")
    assert ng.load(tmp_path / "new.ngf").info()["format_version"] == 2


@every_file
def test_every_ngram_is_read_back(version, name):
    """A converted model also splits text as the stored one does."""
    model = ng.load(path_of(version, name))
    found = answers_of(model.convert("trie" if model.storage == "index" else "index"), name)
    assert_as_recorded({key: found[key] for key in ("words", "totals", "scores")}, version, name)


@formats
def test_pickles(version, monkeypatch):
    monkeypatch.chdir(DATA / f"format{version}")
    objects = pickle.loads(Path("objects.pickle").read_bytes())
    for key, name in ("by path", "pruned"), ("private", "pruned"), ("in memory", "normalised"):
        assert_as_recorded(answers_of(objects[key], name), version, name)
    assert_as_recorded(pickle_answers(objects), version, "objects")
    model = objects["by path"]
    assert objects["state"] == model.step(model.step(model.start(), "w0")[1], "w1")[1]


@pytest.mark.parametrize(
    "options", [{}, {"storage": "trie"}, {"quantize": 8}, {"normalize": "lower"}], ids=str
)
def test_pickled_states_fit_an_arpa_file_that_is_imported_again(options):
    """The file gives <s> a probability, alone and in longer n-grams."""
    state, score = pickle.loads((FOLDER / "arpa-states.pickle").read_bytes())[str(options)]
    model = ng.load(FOLDER / "start-markers.arpa", **options)
    expected = model.step(model.step(model.start(), "w1")[1], "w2")
    assert model.step(state, "w2") == expected
    assert expected[0] == model.step_batch(state, ["w2"])[0] == pytest.approx(score)
    if "storage" not in options:
        assert state == model.step(model.start(), "w1")[1]


def test_a_pickled_state_fits_no_other_model(tmp_path):
    state, _ = pickle.loads((FOLDER / "arpa-states.pickle").read_bytes())["{}"]
    same = ng.load(FOLDER / "start-markers.arpa", storage="trie")
    (other := tmp_path / "other.arpa").write_text(
        (FOLDER / "start-markers.arpa").read_text().replace("-0.", "-1.")
    )
    todays = pickle.loads(pickle.dumps(same.convert("index").start()))
    trained = ng.train(["w1 w2"], same.order)
    for model, foreign in (ng.load(other), state), (trained, state), (same, todays):
        with pytest.raises(ng.OptionError, match="another model"):
            model.step(foreign, "w2")


def test_a_pickled_state_of_the_kenlm_layer():
    state, score = pickle.loads((FOLDER / "arpa-states.pickle").read_bytes())["kenlm"]
    model = kenlm.Model(FOLDER / "start-markers.arpa")
    assert model.BaseScore(state, "w1", kenlm.State()) == pytest.approx(score)


@cache
def stored(version, name):
    raw = RawFile(path_of(version, name).read_bytes())
    assert raw.version == version
    return raw


def described(version):
    return [stored(version, name).model for name in NAMES[version]]


def shard_keys(version, name):
    tries = stored(version, name).marisa_tries()
    return [BinaryTrie().frombytes(bytes(marisa)).keys() for marisa in tries]


def columns_of(version):
    tries = [model["trie"] for model in described(version) if "trie" in model]
    return [column for trie in tries for column in trie["columns"]]


def code_lengths(key):
    """Yield the length of each word's code, and then 0 if the key is a directory."""
    while key and key[0]:
        yield (length := 1 + (key[0] >= 128) + (key[0] >= 224))
        key = key[length:]
    if key:
        yield 0


@formats
def test_the_files_cover_the_index(version):
    levels = [level for model in described(version) for level in model.get("index", [])]
    assert {level["value"]["width"] for level in levels} == {1, 2, 4, 8}
    assert {level["weight"]["width"] for level in levels} == {0, 1, 2, 4}
    tiers = stored(version, "tiers").model
    assert min(len(level["tiers"]) for level in tiers["index"][1:]) >= 3
    assert len(tiers["vocabulary"]["table"]["tiers"]) >= 3
    assert max(len(word.encode()) for word in ng.load(path_of(version, "spaces")).vocabulary) > 15


@formats
def test_the_files_cover_the_trie(version):
    shards = shard_keys(version, "shards")
    assert len(shards) >= 3
    assert {n for keys in shards for key in keys for n in code_lengths(key)} >= {1, 2, 3}
    names = {column["name"] for column in columns_of(version)}
    assert names == {"counts", "totals", "logprobs", "backoffs"}


def test_the_files_cover_what_only_format_1_has():
    for name in "shards", "tiers":
        assert any(0 in code_lengths(key) for keys in shard_keys(1, name) for key in keys)
    codings = {
        ({0: "gamma", 32: "float"}.get(column["bits"], "packed"), "codebook" in column)
        for column in columns_of(1)
    }
    assert codings == {("gamma", False), ("gamma", True), ("packed", True), ("float", False)}
    assert {model["vocabulary"].get("id_width") for model in described(1)} == {None, 1, 2, 3}


def test_the_files_cover_what_only_format_2_has():
    for name, columns in ("shards", 1), ("floats-trie", 2), ("three-columns", 3):
        raw = stored(2, name)
        blocks = np.frombuffer(raw.pieces(raw.shards()[0])[1], "<u8").reshape(-1, 1 + columns)
        assert set((blocks[:, 0] >> 45 & 1).tolist()) == {0, 1}, "sparse and dense blocks"
    assert {"codebook" in c for c in columns_of(2) if c["name"] == "logprobs"} == {False, True}
    assert {model["vocabulary"]["layout"] for model in described(2)} == {"hashed", "compact"}
    for name in "suffix-links", "suffix-links-counts":
        *_, below, top = stored(2, name).model["index"]
        assert "suffix_links" in top
        assert len(below["tiers"]) >= 2
    assert "start" in stored(2, "start-markers").header


@formats
def test_the_files_cover_the_kinds_of_model(version):
    models = described(version)
    assert {model["kind"] for model in models} == {"ngram", "mixture"}
    for store in "index", "trie":
        rules = {model["rule"] for model in models if store in model}
        assert rules >= {"counting", "counting with totals", "backoff"}
    assert "stupid-backoff" in {model["smoothing"]["name"] for model in models}
    assert {model["smoothing"].get("quantized") for model in models} == {None, 4, 8, 12}


@formats
def test_the_files_cover_the_ways_to_split_text(version):
    tokenizers = [stored(version, name).header["tokenizer"] for name in NAMES[version]]
    assert {tokenizer["unit"] for tokenizer in tokenizers} == {"word", "char"}
    assert any(tokenizer["integers"] for tokenizer in tokenizers)
    steps = {step for tokenizer in tokenizers for step in tokenizer["normalize"]}
    assert steps == {"nfc", "nfkc", "spaces", "lower", "upper", "digits", "punctuation"}
    assert ("5\u00a0kg," in ng.load(path_of(version, "spaces")).vocabulary) == (version == 1)
    after_a_mark = "खाना" if version == 1 else "खाना-पीना"
    assert {after_a_mark, "दिन-रात"} <= set(ng.load(path_of(version, "punctuation")).vocabulary)
