"""What release 0.3.0 stored opens whole, and gives the answers that it gave then."""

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
from tests.stored_models import RECIPES, answers, pickle_answers

FOLDER = Path(__file__).parents[1] / "data" / "format1"
RECORDED = json.loads((FOLDER / "answers.json").read_text())


def assert_as_recorded(found, name):
    for question, answer in found.items():
        expected = RECORDED[name][question]
        if question not in ("fingerprint", "order", "words", "counts"):
            # Another processor's logarithm may differ in its last bits.
            expected = pytest.approx(expected, rel=1e-11, abs=1e-11)
        assert answer == expected, question


@pytest.mark.parametrize("mmap", [True, False])
@pytest.mark.parametrize("name", RECIPES)
def test_the_answers_are_the_recorded_ones(name, mmap):
    model = ng.load(FOLDER / f"{name}.ngf", mmap=mmap)
    found = {"fingerprint": model.fingerprint, **answers(model, RECIPES[name][0])}
    assert found.keys() == RECORDED[name].keys()
    assert_as_recorded(found, name)


@pytest.mark.parametrize("name", RECIPES)
def test_convert_upgrades_a_file(name, tmp_path):
    output("convert", FOLDER / f"{name}.ngf", "-o", tmp_path / "new.ngf")
    model = ng.load(tmp_path / "new.ngf")
    assert (tmp_path / "new.ngf").read_bytes().count(MAGIC + b"\x01") == 0
    assert model.storage == ng.load(FOLDER / f"{name}.ngf").storage
    assert_as_recorded(answers(model, RECIPES[name][0]), name)


@pytest.mark.parametrize("name", RECIPES)
def test_every_ngram_is_read_back(name):
    """A converted model also splits text as the stored one does."""
    model = ng.load(FOLDER / f"{name}.ngf")
    converted = model.convert("trie" if model.storage == "index" else "index")
    found = answers(converted, RECIPES[name][0])
    assert_as_recorded({key: found[key] for key in ("words", "totals", "scores")}, name)


def test_pickles(monkeypatch):
    monkeypatch.chdir(FOLDER)
    objects = pickle.loads(Path("objects.pickle").read_bytes())
    for key, name in ("by path", "pruned"), ("private", "pruned"), ("in memory", "normalised"):
        assert_as_recorded(answers(objects[key], RECIPES[name][0]), name)
    assert_as_recorded(pickle_answers(objects), "objects")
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


def test_a_pickled_state_fits_the_converted_file_and_no_other_model(monkeypatch):
    monkeypatch.chdir(FOLDER)
    objects = pickle.loads(Path("objects.pickle").read_bytes())
    old, state = objects["by path"], objects["state"]
    for storage in "trie", "index":
        assert old.convert(storage).step(state, "w2")[0] == old.step(state, "w2")[0]
    for model, foreign in (old.prune(size=300), state), (old.convert(), old.start()):
        with pytest.raises(ng.OptionError, match="another model"):
            model.step(pickle.loads(pickle.dumps(foreign)), "w2")


def test_a_pickled_state_of_the_kenlm_layer():
    state, score = pickle.loads((FOLDER / "arpa-states.pickle").read_bytes())["kenlm"]
    model = kenlm.Model(FOLDER / "start-markers.arpa")
    assert model.BaseScore(state, "w1", kenlm.State()) == pytest.approx(score)


@cache
def stored(name):
    """Return a file's header and its sections, as docs/format.md lays them out."""
    data = (FOLDER / f"{name}.ngf").read_bytes()
    version, start = np.frombuffer(data, "<u8", 2, 8)
    assert version == 1
    header = json.loads(data[start:])
    return header, [data[offset : offset + size] for _, offset, size, _ in header["sections"]]


def described(name):
    return stored(name)[0]["model"]


def shard_keys(name):
    spec, sections = described(name)["trie"], stored(name)[1]
    shards, parts = sections[spec["shards"]], 1 + len(spec["columns"])
    for start in np.frombuffer(sections[spec["table"]], "<u8").reshape(3, -1)[0, :-1].tolist():
        size = int.from_bytes(shards[start : start + 8], "little")
        yield BinaryTrie().frombytes(shards[start + 8 * parts :][:size]).keys()


def code_lengths(key):
    """Yield the length of each word's code, and then 0 if the key is a directory."""
    while key and key[0]:
        yield (length := 1 + (key[0] >= 128) + (key[0] >= 224))
        key = key[length:]
    if key:
        yield 0


def test_the_files_cover_the_index():
    levels = [level for name in RECIPES for level in described(name).get("index", [])]
    assert {level["value"]["width"] for level in levels} == {1, 2, 4, 8}
    assert {level["weight"]["width"] for level in levels} == {0, 1, 2, 4}
    assert min(len(level["tiers"]) for level in described("tiers")["index"][1:]) >= 3
    assert len(described("tiers")["vocabulary"]["table"]["tiers"]) >= 3
    assert max(len(word.encode()) for word in ng.load(FOLDER / "spaces.ngf").vocabulary) > 15


def test_the_files_cover_the_trie():
    shards = list(shard_keys("shards"))
    assert len(shards) >= 3
    assert {length for keys in shards for key in keys for length in code_lengths(key)} == {
        0,
        1,
        2,
        3,
    }
    assert any(0 in code_lengths(key) for keys in shard_keys("tiers") for key in keys)
    models = list(map(described, RECIPES))
    columns = [column for model in models for column in model.get("trie", {}).get("columns", [])]
    assert {column["name"] for column in columns} == {"counts", "totals", "logprobs", "backoffs"}
    codings = {
        ({0: "gamma", 32: "float"}.get(column["bits"], "packed"), "codebook" in column)
        for column in columns
    }
    assert codings == {("gamma", False), ("gamma", True), ("packed", True), ("float", False)}
    assert {model["vocabulary"].get("id_width") for model in models} == {None, 1, 2, 3}


def test_the_files_cover_the_kinds_of_model():
    models = list(map(described, RECIPES))
    assert {model["kind"] for model in models} == {"ngram", "mixture"}
    for store in "index", "trie":
        rules = {model["rule"] for model in models if store in model}
        assert rules == {"counting", "counting with totals", "backoff"}
    assert {model["smoothing"].get("quantized") for model in models} == {None, 4, 8, 12}


def test_the_files_cover_the_ways_to_split_text():
    tokenizers = [stored(name)[0]["tokenizer"] for name in RECIPES]
    assert {tokenizer["unit"] for tokenizer in tokenizers} == {"word", "char"}
    assert any(tokenizer["integers"] for tokenizer in tokenizers)
    steps = {step for tokenizer in tokenizers for step in tokenizer["normalize"]}
    assert steps == {"nfc", "nfkc", "spaces", "lower", "upper", "digits", "punctuation"}
    assert "5\u00a0kg," in ng.load(FOLDER / "spaces.ngf").vocabulary
    assert {"खाना", "दिन-रात"} <= set(ng.load(FOLDER / "punctuation.ngf").vocabulary)
