"""Importing the tiny KenLM binaries that are committed. These tests need no KenLM."""

import bz2
import gzip
import io
import lzma
import pickle
import struct
from contextlib import suppress

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder
from tests import command
from tests.agreement import assert_sums_to_one
from tests.kenlm_binaries import (
    ASKED,
    FOLDER,
    HIGH_ORDER,
    TEXT,
    TYPES,
    WITHOUT_WORDS,
    high_order_model,
    recorded_scores,
    tiny,
    token_scores,
)
from tests.specimens import FRAMES, LABELS, put

WORDS = sorted({word for line in TEXT for word in line.split()})
every_type = pytest.mark.parametrize("name", TYPES)
both_families = pytest.mark.parametrize("name", ["probing", "quantised-short-trie"])


def arpa_of(path, folder, **options):
    ng.load(path, **options).to_arpa(folder / "exported.arpa")
    return (folder / "exported.arpa").read_bytes()


def patched(name, offset, replacement):
    data = tiny(name).read_bytes()
    return data[:offset] + replacement + data[offset + len(replacement) :]


@every_type
def test_the_layer_scores_as_kenlm_did(name):
    assert tiny(name).read_bytes()[96] == list(TYPES).index(name)
    model = layer.Model(tiny(name))
    assert token_scores(model, ASKED) == pytest.approx(recorded_scores(name), abs=1e-5)
    assert pickle.loads(pickle.dumps(model)).score(ASKED[0]) == model.score(ASKED[0])


@pytest.mark.parametrize("name", [name for name in TYPES if "quantised" not in name])
def test_the_arpa_file_comes_back(name, storage, tmp_path):
    expected = arpa_of(FOLDER / "source.arpa", tmp_path)
    assert arpa_of(tiny(name), tmp_path, storage=storage) == expected


@pytest.mark.parametrize("name", HIGH_ORDER)
def test_an_order_above_kenlms_usual_limit(name, tmp_path):
    assert ng.load(tiny(name)).info()["ngrams"][8] > 0
    expected = arpa_of(high_order_model(tmp_path / "high.arpa"), tmp_path)
    assert arpa_of(tiny(name), tmp_path) == expected


def test_an_import_is_an_ordinary_model():
    model, source = ng.load(tiny("probing")), ng.load(FOLDER / "source.arpa")
    assert model.predict("w1") == source.predict("w1")
    assert model.sample(3, seed=1) == source.sample(3, seed=1)
    assert CTCDecoder(LABELS, model).decode(FRAMES) == CTCDecoder(LABELS, source).decode(FRAMES)
    assert_sums_to_one(model.prune(size=100), ASKED[:3])
    assert_sums_to_one(ng.mix([model, ng.load(tiny("trie"))], static=True), ASKED[:3])
    assert ng.load(tiny("trie"), normalize="lower").score("W1 W2") == source.score("w1 w2")


@both_families
@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_binary_may_be_compressed(name, compress, tmp_path):
    path = put(tmp_path / "lm", compress(tiny(name).read_bytes()))
    assert arpa_of(path, tmp_path) == arpa_of(tiny(name), tmp_path)


def test_the_command_converts_a_binary_from_a_pipe(tmp_path):
    words = put(tmp_path / "words", "\n".join(WORDS).encode())
    arguments = "convert", "/dev/stdin", "--vocabulary", words, "-o", tmp_path / "lm.ngf"
    command.output(*arguments, stdin=tiny("probing-no-words").read_bytes())
    assert arpa_of(tmp_path / "lm.ngf", tmp_path) == arpa_of(tiny("probing"), tmp_path)


@both_families
def test_progress_is_reported_to_its_end(name):
    last = {}
    ng.load(tiny(name), progress=lambda stage, done, total: last.update({stage: done == total}))
    assert len(last) > 1
    assert all(last.values())


@pytest.mark.parametrize("name", WITHOUT_WORDS)
def test_a_binary_without_words_takes_a_vocabulary(name, tmp_path):
    expected = arpa_of(tiny(name.removesuffix("-no-words")), tmp_path)
    # DeepSpeech appends its own dictionary.
    scorer = put(tmp_path / "lm.scorer", tiny(name).read_bytes() + b"EIRT\6\0\0\0" + bytes(99))
    corpus = put(tmp_path / "corpus", gzip.compress("\r\n".join(ASKED).encode()))
    for vocabulary in WORDS, iter(["more", *WORDS]), corpus, io.StringIO(" ".join(WORDS)):
        assert arpa_of(scorer, tmp_path, vocabulary=vocabulary) == expected
    with pytest.raises(ng.InputError, match=r"without words.*vocabulary="):
        ng.load(scorer)
    with pytest.raises(OSError, match="convert --vocabulary"):
        layer.Model(scorer)
    with pytest.raises(ng.InputError, match=f"lacks 2 of the {len(WORDS) + 3} words"):
        ng.load(scorer, vocabulary=WORDS[2:])
    with pytest.raises(ng.OptionError, match="also an input"):
        ng.load(scorer, vocabulary=corpus, output=corpus)


def test_other_files_take_no_vocabulary(tmp_path):
    ng.load(FOLDER / "source.arpa", output=tmp_path / "lm.ngf")
    for path in FOLDER / "source.arpa", tmp_path / "lm.ngf":
        with pytest.raises(ng.OptionError, match="vocabulary is for KenLM binaries"):
            ng.load(path, vocabulary=WORDS)


@pytest.mark.parametrize(
    ("name", "offset", "replacement", "message"),
    [
        ("trie", 34, b"incomplete\n\0", "build did not finish"),
        ("trie", 49, b"4", "version 4 of the format"),
        ("trie", 49, b"12\n", "version 12 of the format"),
        ("trie", 40, b"x", "first line"),
        ("trie", 60, struct.pack(">f", 1), "another kind of processor"),
        ("trie", 88, b"\0", "order is 0"),
        ("trie", 96, b"\6", "unknown type 6"),
        ("trie", 104, b"\0", "version 0 of the n-grams"),
        ("trie", 108, bytes(8), "no words"),
        ("trie", 116, struct.pack("<Q", 2**62), "3,000,000,000"),
        ("trie", 116, struct.pack("<Q", 2**31), "cut short"),
        ("trie", 144, b"\xff", "more words than unigrams"),
        ("trie", 144, bytes(8), "out of order"),
        ("trie", 152, b"12", "do not match their hashes"),
        ("probing", 92, struct.pack("<f", np.nan), "multiplier is nan"),
        ("probing", 144, b"\1", "version 1 of the vocabulary"),
        ("probing", 148, b"\1", "an id each"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(name, offset, replacement, message, tmp_path):
    ng.train(["old"], output=tmp_path / "out.ngf")
    path = put(tmp_path / "lm.bin", patched(name, offset, replacement))
    with pytest.raises(ng.ModelFileError, match=f"lm.bin.*{message}"):
        ng.load(path, output=tmp_path / "out.ngf")
    assert "old" in ng.load(tmp_path / "out.ngf").vocabulary


@every_type
def test_a_file_that_is_cut_anywhere_is_refused(name, tmp_path):
    data = tiny(name).read_bytes()
    for size in *range(24, len(data), 131), len(data) - 1:
        with pytest.raises(ng.ModelFileError, match="cut short"):
            ng.load(put(tmp_path / "lm.bin", data[:size]), threads=1)


@pytest.mark.parametrize("name", ["probing", "trie"])
def test_no_ngram_is_lost_in_silence(name, tmp_path):
    """Zeros, as a failed download leaves them, give an error unless they fall on numbers alone."""
    data, counts = tiny(name).read_bytes(), ng.load(tiny(name)).info()["ngrams"]
    refused = 0
    for offset in range(144, len(data) - 40, 97):
        refused += 1
        with suppress(ng.ModelFileError):
            model = ng.load(put(tmp_path / "lm.bin", patched(name, offset, bytes(40))), threads=1)
            assert model.info()["ngrams"] == counts
            refused -= 1
    assert refused > 0.8 * len(data) / 97


def test_a_key_that_no_words_explain_is_an_error(tmp_path):
    data = tiny("probing-no-words").read_bytes()
    buckets = int(1.5 * struct.unpack_from("<Q", data, 132)[0])
    places = range(len(data) - 12 * buckets, len(data), 12)
    offset, key = next((at, key) for at in places if (key := struct.unpack_from("<Q", data, at)[0]))
    # The first of these keys belongs in the same bucket.
    for step, message in (buckets, "no words fit the hashes of 1 of"), (-1, "wrong bucket"):
        forged = patched("probing-no-words", offset, struct.pack("<Q", key - step))
        with pytest.raises(ng.ModelFileError, match=message):
            ng.load(put(tmp_path / "lm.bin", forged), vocabulary=WORDS)
