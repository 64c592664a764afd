"""A damaged file gives the right answer or an error.

NGRAM_FAST_TRIALS sets the number of trials, and `-s` shows the tally.
"""

import os
import random
from collections import Counter

import pytest

import ngram_fast as ng
from _ngram_core.store.container import Container
from ngram_fast.compat.kenlm import LoadError
from tests.command import error, output
from tests.corpora import train
from tests.specimens import KINDS, QUERIES, READINGS, REWORKINGS, SEED, put, specimen

TRIALS = int(os.environ.get("NGRAM_FAST_TRIALS", 720))
pytestmark = [
    pytest.mark.usefixtures("watchdog"),
    pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning"),
]


@pytest.fixture(scope="module")
def tally():
    yield (counts := Counter())
    print("\n", dict(counts))


def spoil(whole, rng):
    data, at, choice = bytearray(whole), rng.randrange(len(whole)), rng.random()
    if choice < 0.1:
        del data[at:]
    elif choice < 0.2:
        data[at : at + 256] = bytes(len(data[at : at + 256]))
    else:
        data[at] ^= 1 << rng.randrange(8)
    return data if data != whole else spoil(whole, rng)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_an_error_or_the_right_answer(kind, storage, tally, watchdog, tmp_path):
    whole, rng = specimen(kind, storage), random.Random(f"{kind} {storage} {SEED}")
    path, expected, before = put(tmp_path / "model", whole), {}, tally.copy()
    for name, read in READINGS.items():
        try:
            expected[name] = read(ng.load(path), tmp_path)
        except ng.UnsupportedError:
            continue
    costly = [name for name in expected if name in REWORKINGS]
    for trial in range(-(-TRIALS // (3 * len(KINDS)))):
        watchdog()
        put(path, spoil(whole, rng))
        tally["trials"] += 1
        with pytest.raises(ng.ModelFileError):
            ng.load(path, mmap=False)
        try:
            model = ng.load(path)
        except ng.ModelFileError:
            tally["refused on opening"] += 1
            continue
        names = [name for name in expected if name in QUERIES] + rng.sample(costly, 2)
        # In any order, and on after an error: neither may leave a bad cache behind.
        for name in rng.sample(names, len(names)):
            try:
                assert READINGS[name](model, tmp_path) == expected[name], (trial, name)
                tally["right answers"] += 1
            except (ng.ModelFileError, LoadError):
                tally["errors"] += 1
        with pytest.raises(ng.ModelFileError, match="damaged"):
            model.verify()
    assert {"errors", "right answers"} <= (tally - before).keys()


@pytest.mark.parametrize("kind", ["kneser-ney", "mixture"])
def test_verify_misses_no_byte(kind, storage):
    data = bytearray(specimen(kind, storage))
    Container(memoryview(data), "model").verify()
    for at in range(len(data)):
        data[at] ^= 1 << at % 8
        with pytest.raises(ng.ModelFileError):
            Container(memoryview(data), "model").verify()
        data[at] ^= 1 << at % 8


def test_the_command_verifies(tmp_path):
    data = bytearray(specimen("kneser-ney", "both"))
    assert output("verify", put(tmp_path / "model", data)) == []
    data[63] ^= 1
    assert "model is damaged" in error("verify", put(tmp_path / "model", data))


def test_damage_is_found_by_verify_and_is_not_saved(corpus, tmp_path):
    train(corpus, output=tmp_path / "model").close()
    data = bytearray((tmp_path / "model").read_bytes())
    data[100] ^= 1
    (tmp_path / "model").write_bytes(data)
    model = ng.load(tmp_path / "model")
    for action in model.verify, lambda: model.save(tmp_path / "copy"):
        with pytest.raises(ng.ModelFileError, match="model is damaged"):
            action()
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"some text\n" * 20, "not an ngram_fast model"),
        (lambda data: data[:20], "cut short"),
        (lambda data: data[:8] + b"\x63" + data[9:], "version 99.*upgrade"),
    ],
)
def test_files_that_are_no_model(change, message, tmp_path):
    train(["a b"], output=tmp_path / "model")
    (tmp_path / "other").write_bytes(change((tmp_path / "model").read_bytes()))
    with pytest.raises(ng.ModelFileError, match=message):
        ng.load(tmp_path / "other")
