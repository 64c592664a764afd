"""The pyctcdecode layer on labels, word lists and files as people have them."""

import gzip
from pathlib import Path

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat.pyctcdecode import BeamSearchDecoderCTC, build_ctcdecoder

LABELS = ["<pad>", "|", *"thecas"]
FRAMES = np.eye(8)[[2, 3, 4, 1, 5, 6, 2]]


@pytest.fixture
def path(tmp_path):
    ng.train(["the cat sat"], 3, "witten-bell").to_arpa(tmp_path / "lm.arpa")
    return tmp_path / "lm.arpa"


@pytest.fixture
def saved(path, tmp_path):
    build_ctcdecoder(LABELS, path).save_to_dir(tmp_path / "saved")
    return tmp_path / "saved"


def test_a_dict_of_labels_is_read_by_its_columns():
    columns = {label: LABELS.index(label) for label in sorted(LABELS)}
    assert build_ctcdecoder(columns).decode(FRAMES) == "the cat"


@pytest.mark.parametrize("labels", [set(LABELS), {"a": 0, "b": 2}, dict(enumerate(LABELS))])
def test_labels_without_an_order_are_refused(labels):
    with pytest.raises(ng.OptionError, match="column"):
        build_ctcdecoder(labels)


def test_an_empty_string_is_no_hotwords():
    assert build_ctcdecoder(LABELS).decode(FRAMES, hotwords="") == "the cat"


@pytest.mark.parametrize("space", ["\t", "\xa0", "\u3000"])
def test_the_words_are_those_of_the_text(space):
    decoder = build_ctcdecoder(["", "|", space, "a"])
    text, _, words, *_ = decoder.decode_beams(np.eye(4)[[2, 1, 3, 2, 3, 1, 3]])[0]
    assert (text, words) == ("a a a", [("a", (2, 5)), ("a", (2, 5)), ("a", (6, 7))])


@pytest.mark.parametrize("kind", ["compressed", "model file"])
def test_another_kind_of_file_named_arpa(path, kind):
    ng.load(path).save(model_file := path.with_suffix(".ngf"))
    compressed = gzip.compress(path.read_bytes())
    path.write_bytes(compressed if kind == "compressed" else model_file.read_bytes())
    found, expected = (
        build_ctcdecoder(LABELS, each).decode_beams_batch(None, [FRAMES])
        for each in (path, model_file)
    )
    assert found == expected


def test_a_folder_that_was_edited_on_windows(saved):
    Path(saved, "language_model/unigrams.txt").write_bytes("cat \r\nthe\t\r\n".encode("utf-8-sig"))
    for file in saved.rglob("*.json"):
        file.write_text(file.read_text("utf-8"), "utf-8-sig")
    assert BeamSearchDecoderCTC.load_from_dir(saved)._language_model._unigram_set == {"cat", "the"}


def test_unigrams_that_git_did_not_fetch(saved):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
    Path(saved, "language_model/unigrams.txt").write_text(pointer)
    with pytest.raises(ng.InputError, match=r"unigrams\.txt.*git lfs pull"):
        BeamSearchDecoderCTC.load_from_dir(saved)


@pytest.mark.parametrize(
    ("unigrams", "warns"), [(["THE"], True), (["the\n"], True), (["the", "x"], False), ([], False)]
)
def test_unigrams_that_the_model_lacks(path, unigrams, warns, caplog):
    build_ctcdecoder(LABELS, path, unigrams)
    assert ("only 0 of the unigrams" in caplog.text) == warns
