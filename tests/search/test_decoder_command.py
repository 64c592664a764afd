import io
import json

import numpy as np
import pytest

import ngram_fast as ng
from tests.command import error, output, records, run
from tests.corpora import train
from tests.interfaces import call
from tests.recognisers import BLURRED, LABELS, TEXT, frames_for


def test_the_command(tmp_path):
    model = train(TEXT, 3, "witten-bell", output=tmp_path / "model")
    np.save(tmp_path / "one.npy", frames := frames_for(BLURRED))
    (tmp_path / "vocab.json").write_text(json.dumps({x: LABELS.index(x) for x in sorted(LABELS)}))
    arguments = "decode", model.path, tmp_path / "one.npy", "--labels", tmp_path / "vocab.json"
    assert output(*arguments) == ["the cat sat"]
    (record,) = records(*arguments, "--nbest", 2)
    assert [found["text"] for found in record["nbest"]] == ["the cat sat", "the eat sat"]
    best = record["nbest"][0]
    assert (best["words"][1], best["labels"][1]) == (["cat", 8, 13], [3, 2, 8])
    assert best["confidences"][1] < best["confidences"][0]
    assert "--labels" in error(*arguments[:3])
    assert "neither" in error("decode", model.path, tmp_path / "vocab.json")

    two = tmp_path / "two.npz"
    arrays = {"logprobs": np.vstack([frames] * 2), "offsets": np.arange(3) * len(frames)}
    np.savez(two, **arrays, labels=LABELS, texts=["the cat sat"] * 2)
    result = run("decode", model.path, two, "--alpha", 0, "--tune-on", two)
    assert result.stdout == b"the cat sat\n" * 2
    assert b"WER 0.00%" in result.stderr


@pytest.fixture
def decode_files(tmp_path):
    train(TEXT, 3, "witten-bell", output=tmp_path / "model")

    def decode(frames, labels=None, **options):
        (tmp_path / "frames").write_bytes(frames)
        options |= {} if labels is None else {"labels": tmp_path / "labels.json"}
        (tmp_path / "labels.json").write_bytes(labels or b"")
        return call("decode", tmp_path / "model", tmp_path / "frames", **options)

    return decode


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **{"logprobs": frames_for(BLURRED), "labels": LABELS} | arrays)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_label_files_as_people_save_them(decode_files, encoding):
    text = json.dumps([*LABELS[:-1], "é"], ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert decode_files(npz(), text.encode(encoding)) == ["the cat sat"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no JSON list"),
        ('[\n"a",\n// b\n"b"]', "line 3"),
        ("[" * 100_000, "no JSON list"),
        ("null", "must be a list"),
        ('["a", 1]', "strings"),
        ('{"en": {"a": 0, "b": 1}, "de": {"a": 0}}', "several languages.*'en', 'de'"),
        ('{"a": "0", "b": "1"}', "'a' maps to '0'"),
        ('{"a": 0, "b": 0}', "'a' and 'b' both map to column 0"),
        ('{"a": 1, "b": 3}', "'b' maps to 3"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_label_files(decode_files, text, message):
    with pytest.raises(ng.Error, match=f"/labels.*{message}"):
        decode_files(npz(), text.encode())


def test_arrays_as_people_save_them(decode_files):
    encoded = [label.encode() for label in [*LABELS[:-1], "é"]]
    assert decode_files(npz(labels=encoded)) == ["the cat sat"]
    assert decode_files(npz(logprobs=[frames_for(BLURRED)] * 2)) == ["the cat sat"] * 2
    assert decode_files(npz(offsets=np.array([0, 0, 8, 22], np.uint8))) == ["", "the", "cat sat"]


BAD_ARRAYS = {
    "only starts": (npz(offsets=[0, 8]), "rise from 0 to .* 22"),
    "only ends": (npz(offsets=[8, 22]), "rise from 0"),
    "falling": (npz(offsets=[0, 9, 8, 22]), "rise from 0"),
    "fractions": (npz(offsets=[0, 8.5, 22]), "integers"),
    "objects": (npz(labels=np.array(LABELS, object)), "dtype=object"),
    "latin-1": (npz(labels=[b"", b"\xe9"]), "not UTF-8"),
    "nan": (npz(logprobs=frames_for("a") * np.nan), "frame 0 has NaN"),
    "damaged": (npz()[:70] + b"\xff" * 20 + npz()[90:], "neither"),
    "cut short": (npz()[:200], "neither"),
}


@pytest.mark.parametrize("fault", BAD_ARRAYS)
def test_bad_array_files(decode_files, fault):
    content, message = BAD_ARRAYS[fault]
    with pytest.raises(ng.Error, match=f"/frames.*{message}"):
        decode_files(content)


def test_hotwords_a_lexicon_and_stated_labels(decode_files, tmp_path):
    assert decode_files(npz(), hotword="the eat", hotword_bonus=20) == ["the eat sat"]
    (tmp_path / "words").write_bytes("\ufeffthe\r\neat\r\n\r\nsat".encode())
    assert decode_files(npz(), lexicon=tmp_path / "words") == ["the eat sat"]
    assert decode_files(npz(), delimiter="", alpha=0) == ["the|eat|sat"]
    assert decode_files(npz(logprobs=frames_for("at")), convention="words") == ["a t"]
    nested = {"en": {label: LABELS.index(label) for label in LABELS}, "de": {"<pad>": 0, "ß": 1}}
    assert decode_files(npz(), json.dumps(nested).encode(), language="en") == ["the cat sat"]
