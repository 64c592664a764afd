import io
import json
import math
from collections import Counter
from itertools import groupby, pairwise, product
from unittest.mock import Mock

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder, Hypothesis, cer, wer
from tests.command import error, output, records, run
from tests.corpora import train
from tests.interfaces import both, call

TEXT = ["the cat sat", "the cat ate the rat", "a cat sat", "the hat"] * 3
LABELS = ["<pad>", "|", *"acehrst_", "<s>"]


def frames_for(path, labels=LABELS):
    """Each item is a label, or a dictionary of probabilities. A blank follows each."""
    rows = []
    for item in path:
        for wanted in item if isinstance(item, dict) else {item: 1}, {labels[0]: 1}:
            rows.append([wanted.get(label, 1e-7) for label in labels])
    return np.log(rows)


BLURRED = [*"the|", {"c": 0.4, "e": 0.6}, *"at|sat"]


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("seed", range(5))
def test_an_unpruned_search_equals_summing_over_all_paths(unit, seed):
    model = train(["a b", "ab a", "b ab b"], 3, "witten-bell", unit=unit)
    frames = np.random.default_rng(seed).dirichlet([1] * 4, 6)
    masses = Counter()
    for path in product(range(4), repeat=6):
        text = "".join("- ab"[label] for label, _ in groupby(path) if label).lstrip()
        masses[" ".join(text.split()) + " " * text.endswith(" ")] += frames[range(6), path].prod()
    wide = {"beam": 10_000, "threshold": 500, "label_threshold": 500}
    decoder = CTCDecoder("- ab", model, alpha=0.7, beta=0.3, **wide)
    found = decoder.decode_nbest(frames, 10_000)
    assert {h.text for h in found} == {text.strip() for text in masses}
    assert decoder.decode(frames) == found[0].text
    for h in found:
        assert math.exp(h.acoustic) == pytest.approx(
            max(masses[h.text], masses[h.text + " "]), 1e-4
        )
        assert h.language == pytest.approx(model.score(h.text) * math.log(10))
        if unit == "char" or all(word in model.vocabulary for word in h.text.split()):
            assert h.score == pytest.approx(h.acoustic + 0.7 * h.language + 0.3 * len(h.words))


@pytest.fixture(scope="module")
def decoder():
    return CTCDecoder(LABELS, train(TEXT, 3, "witten-bell"))


def test_the_model_mends_a_blurred_letter(storage):
    for model in (
        train(TEXT, 3, "kneser-ney", storage),
        train(TEXT, 2, "mle", storage),
        train(TEXT, 5, "witten-bell", storage, unit="char"),
        train(TEXT, 3, "witten-bell", storage, normalize="upper"),
        train([line.upper() for line in TEXT], 3, "witten-bell", storage),
        ng.mix([train(TEXT, 2, "witten-bell", storage), ng.train_classes(TEXT, 2, 2)]),
    ):
        assert CTCDecoder(LABELS, model).decode(frames_for(BLURRED)) == "the cat sat"
    assert CTCDecoder(LABELS, model, alpha=0).decode(frames_for(BLURRED)) == "the eat sat"


FORMS = {
    "logits": lambda logs: logs + 20,
    "log-probabilities": lambda logs: logs,
    "probabilities": np.exp,
    "by column": np.asfortranarray,
    "strided": lambda logs: np.repeat(logs, 2, axis=1)[:, ::2],
}


@both
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_input(via, decoder, form, dtype):
    frames = FORMS[form](frames_for(BLURRED).astype(dtype))
    assert via.decode(decoder.model, LABELS, frames) == "the cat sat"


def test_lists_and_batches(decoder):
    logs = frames_for(BLURRED)
    found = decoder.decode_batch([logs, logs.tolist(), []], threads=2)
    assert found == ["the cat sat", "the cat sat", ""]
    with pytest.raises(ng.InputError, match="shape"):
        decoder.decode(logs[None])


def test_a_tensor_is_detached_and_fetched(decoder):
    tensor = Mock(spec=["detach"])
    tensor.detach().cpu().float().numpy.return_value = frames_for(BLURRED)
    assert decoder.decode(tensor) == "the cat sat"


def test_a_torch_tensor(decoder):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(frames_for(BLURRED), dtype=torch.bfloat16, requires_grad=True)
    assert decoder.decode(tensor) == "the cat sat"


@both
@pytest.mark.parametrize("name", ["<pad>", "", "_", "-", "<blk>", "ε"])
def test_the_blank_first_or_last(via, decoder, name):
    frames = frames_for(BLURRED)
    assert via.decode(decoder.model, [name, *LABELS[1:]], frames) == "the cat sat"
    for blank in -1, len(LABELS) - 1:
        found = via.decode(decoder.model, [*LABELS[1:], name], np.roll(frames, -1, 1), blank=blank)
        assert found == "the cat sat"


@both
def test_literal_and_control_labels(via, decoder):
    assert via.decode(decoder.model, LABELS, frames_for([*"||a_", "<s>", *"c||at|"])) == "a_c at"
    labels = [*LABELS, " "]
    frames = frames_for("a|c at", labels)
    assert via.decode(decoder.model, labels, frames) == "a|c at"
    assert via.decode(decoder.model, labels, frames, delimiter="|") == "a c at"


@both
def test_the_last_word_and_no_frames(via, decoder):
    frames = frames_for("the|cat|")
    for stop, text in (None, "the cat"), (-2, "the cat"), (-3, "the cat"), (0, ""):
        assert via.decode(decoder.model, LABELS, frames[:stop]) == text


@both
def test_bad_frames(via, decoder):
    frames = frames_for(BLURRED)
    with pytest.raises(ng.InputError, match=r"11 labels, but the shape is \(22, 10\)"):
        via.decode(decoder.model, LABELS, frames[:, 1:])
    frames[3, 5] = np.nan
    with pytest.raises(ng.InputError, match="frame 3 has NaN"):
        via.decode(decoder.model, LABELS, frames)


def test_streaming_and_timings(decoder):
    frames = frames_for(BLURRED)
    stream = decoder.stream(3)
    assert stream.feed(frames[:7]).text() == "the"
    assert stream.feed(frames[7:8]).feed(frames[8:]).hypotheses() == decoder.decode_nbest(frames, 3)
    assert stream.hypotheses()[0].words == [("the", 0, 5), ("cat", 8, 13), ("sat", 16, 21)]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_hotwords(unit):
    model = train(TEXT, 3, "witten-bell", unit=unit)
    decoder = CTCDecoder(LABELS, model, hotwords=["Eat"], hotword_bonus=10)
    assert decoder.decode(frames_for(BLURRED)) == "the eat sat"
    plain = decoder.with_hotwords([])
    found = [each.decode(frames_for(BLURRED)) for each in (plain.with_hotwords(["eat"]), plain)]
    assert found == ["the eat sat", "the cat sat"]
    with pytest.warns(UserWarning, match="cannot spell the hotword 'r2d2'"):
        CTCDecoder(LABELS, model, hotwords=["R2D2"])


@both
@pytest.mark.parametrize(
    "pieces", [["▁the", "▁c", "▁e", "at", "▁s"], ["the", "c", "e", "##at", "s"]], ids=["sp", "wp"]
)
def test_subword_labels(via, pieces):
    the, c, e, at, s = pieces
    labels = ["[PAD]", *pieces, "[UNK]"]
    frames = frames_for([the, {c: 0.4, e: 0.6}, at, "[UNK]", s, at], labels)
    for text in TEXT, [[the, c, at, s, at]] * 3 + [[e, at]]:
        assert via.decode(train(text, 3, "witten-bell"), labels, frames) == "the cat sat"


def test_case_and_attached_punctuation():
    text = ["The cat's hat, then.", "the cat, the hat", "The cat, then"] * 3
    model = train(text, 3, "witten-bell", normalize="lower,punctuation")
    labels = ["", " ", *"Tacehnst,.'|"]
    decoder = CTCDecoder(labels, model, alpha=1, beta=0)
    for end in "at, then.", "at's hat", "at' the":
        (best,) = decoder.decode_nbest(frames_for([*"The ", BLURRED[4], *end], labels), 1)
        assert best.text == f"The c{end}"
        if "' " not in end:
            assert best.score == pytest.approx(best.acoustic + best.language)


@both
def test_labels_in_another_case_than_the_model(via):
    frames, upper = frames_for(BLURRED), [label.upper() for label in LABELS]
    lower_model = train(TEXT, 3, "witten-bell")
    upper_model = train([line.upper() for line in TEXT], 3, "witten-bell")
    assert via.decode(upper_model, LABELS, frames) == "the cat sat"
    assert via.decode(lower_model, upper, frames) == "THE CAT SAT"
    with pytest.raises(ng.OptionError, match="cannot spell"):
        via.decode(train([*TEXT, "The cat"]), upper, frames)


def test_bad_options():
    for options in {"beam": 0}, {"blank": 99}, {"delimiter": "#"}, {"alpha": -1}:
        with pytest.raises(ng.OptionError, match=next(iter(options))):
            CTCDecoder(LABELS, train(TEXT), **options)


def test_error_rates():
    assert wer(["a b c", "d"], ["a  x c y", ""]) == 3 / 4
    assert cer("ab  c", "ab d") == 1 / 4


def test_rescoring():
    model = train(TEXT, 2, "witten-bell")
    (best, score), _ = ng.rescore(model, [("cat the", -1.0), ("the cat", -2.0)], 0.5, 1)
    assert (best, score) == ("the cat", pytest.approx(0.5 * math.log(10) * model.score(best)))
    heard = [Hypothesis("the cat", 9.0, -2.0, 0.0, []), Hypothesis("cat the", 9.0, -1.0, 0.0, [])]
    assert ng.rescore(model, heard, 0.5, 1)[0] == (best, score)


def recordings(path):
    with np.load(path) as data:
        frames = data["logprobs"]
        items = [frames[start:stop] for start, stop in pairwise(data["offsets"])]
        return data["labels"], items, data["texts"]


@pytest.mark.parametrize(
    ("kind", "text", "normalize", "limits"),
    [
        ("speech", "lm-train", None, {"speech-test": 0.1184, "librispeech": 0.038}),
        ("ocr", "lm-train-ocr", None, {"ocr-test": 0.104}),
        ("ocr", "lm-train-ocr", "lower,punctuation", {"ocr-test": 0.15}),
    ],
)
def test_real_recognisers(data, kind, text, normalize, limits):
    folder = data / "decoding"
    model = ng.train(folder / f"{text}.txt.gz", 4, "kneser-ney", "index", normalize=normalize)
    labels, *development = recordings(folder / f"{kind}-dev.npz")
    decoder = CTCDecoder(labels, model)
    assert decoder.tune(*development) == wer(development[1], decoder.decode_batch(development[0]))
    for name, limit in limits.items():
        _, items, texts = recordings(folder / f"{name}.npz")
        assert wer(texts, decoder.decode_batch(items)) <= limit


def test_spelling_correction():
    text = ["There are problems with this sentence.", "Their wit is dry.", "We are at home."]
    for normalize in None, "lower,punctuation":
        model = train(text * 200, 3, "witten-bell", normalize=normalize)
        assert ng.correct(model, "Their are problems wit this sentence.") == text[0]
        assert [ng.correct(model, same) for same in [*text, ""]] == [*text, ""]
    assert ng.correct(model, " We  are at hmoe.\n") == " We  are at home.\n"


def test_the_command(tmp_path):
    model = train(TEXT, 3, "witten-bell", output=tmp_path / "model")
    np.save(tmp_path / "one.npy", frames := frames_for(BLURRED))
    (tmp_path / "vocab.json").write_text(json.dumps({x: LABELS.index(x) for x in sorted(LABELS)}))
    arguments = "decode", model.path, tmp_path / "one.npy", "--labels", tmp_path / "vocab.json"
    assert output(*arguments) == ["the cat sat"]
    (record,) = records(*arguments, "--nbest", 2)
    assert [found["text"] for found in record["nbest"]] == ["the cat sat", "the eat sat"]
    assert "--labels" in error(*arguments[:3])
    assert "neither" in error("decode", model.path, tmp_path / "vocab.json")

    two = tmp_path / "two.npz"
    arrays = {"logprobs": np.vstack([frames] * 2), "offsets": np.arange(3) * len(frames)}
    np.savez(two, **arrays, labels=LABELS, texts=["the cat sat"] * 2)
    result = run("decode", model.path, two, "--alpha", 0, "--tune-on", two)
    assert result.stdout == b"the cat sat\n" * 2
    assert b"WER 0.00%" in result.stderr


@pytest.fixture
def decode_files(decoder, tmp_path):
    decoder.model.save(tmp_path / "model")

    def decode(frames, labels=None):
        (tmp_path / "frames").write_bytes(frames)
        options = {} if labels is None else {"labels": tmp_path / "labels"}
        (tmp_path / "labels").write_bytes(labels or b"")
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
        ('{"en": {"a": 0, "b": 1}}', "'en' maps to {'a'"),
        ('{"a": "0", "b": "1"}', "'a' maps to '0'"),
        ('{"a": 0, "b": 0}', "'b' maps to 0"),
        ('{"a": 1, "b": 2}', "0 to 1, one each, but 'b' maps to 2"),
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


def test_other_label_conventions(decoder):
    model, frames = decoder.model, frames_for(BLURRED)
    columns = {label: LABELS.index(label) for label in sorted(LABELS)}
    for labels in columns, [label.replace("|", "<space>") for label in LABELS]:
        assert CTCDecoder(labels, model).decode(frames) == "the cat sat"
    for labels, message in (
        ([*LABELS[1:], "[PAD]"], "blank=10"),
        (["", *"acehrst"], "no label ends"),
    ):
        with pytest.raises(ng.OptionError, match=message):
            CTCDecoder(labels, model)
    pieces = train([["▁the", "▁c", "at", "é"]] * 3 + [["▁e", "at"]], 3, "witten-bell")
    labels = ["", "▁THE", "▁C", "▁E", "AT"]
    frames = frames_for(["▁THE", {"▁C": 0.4, "▁E": 0.6}, "AT"], labels)
    assert CTCDecoder(labels, pieces).decode(frames) == "THE CAT"
    with pytest.raises(ng.OptionError, match="cannot spell"):
        CTCDecoder(LABELS, pieces)


def test_rough_probabilities(decoder):
    rough = np.exp(frames_for(BLURRED)).round(2) * 0.9
    assert decoder.decode(rough) == "the cat sat"
    with pytest.raises(ng.InputError, match="padding"):
        decoder.decode(np.vstack([rough, rough[:1] * 0]))


def test_case_is_matched_or_refused(decoder):
    assert ng.rescore(decoder.model, [("CAT THE", -1), ("THE CAT", -1.1)])[0][0] == "THE CAT"
    assert ng.correct(decoder.model, "the CAR ate the Rab") == "the CAR ate the Rab"
    upper = train([line.upper() for line in TEXT * 99], 3, "witten-bell")
    assert ng.correct(upper, "the cta sat") == "the cat sat"
    with pytest.raises(ng.InputError, match="another case"):
        decoder.tune([frames_for(BLURRED)], ["THE CAT SAT"])
