"""The search itself, the frames that it takes, and tuning."""

import copy
import math
import pickle
from collections import Counter
from itertools import groupby, product
from unittest.mock import Mock

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder, Hypothesis, cer, wer
from tests.corpora import train
from tests.interfaces import both
from tests.recognisers import (
    BLURRED,
    LABELS,
    LETTERS,
    TEXT,
    UNPRUNED,
    frames_for,
    noisy,
    recordings,
)


@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("seed", range(5))
def test_an_unpruned_search_equals_summing_over_all_paths(unit, seed):
    model = train(["a b", "ab a", "b ab b"], 3, "witten-bell", unit=unit)
    frames = np.random.default_rng(seed).dirichlet([1] * 4, 6)
    masses = Counter()
    for path in product(range(4), repeat=6):
        text = "".join("- ab"[label] for label, _ in groupby(path) if label).lstrip()
        masses[" ".join(text.split()) + " " * text.endswith(" ")] += frames[range(6), path].prod()
    decoder = CTCDecoder("- ab", model, 0, alpha=0.7, beta=0.3, **UNPRUNED)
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
def test_the_last_word_and_no_frames(via, decoder):
    frames = frames_for("the|cat|")
    for stop, text in (None, "the cat"), (-2, "the cat"), (-3, "the cat"), (0, ""):
        assert via.decode(decoder.model, LABELS, frames[:stop]) == text


@both
def test_bad_frames(via, decoder):
    frames = frames_for(BLURRED)
    with pytest.raises(ng.InputError, match="9 columns, but there are 11 labels"):
        via.decode(decoder.model, LABELS, frames[:, 2:])
    frames[3, 5] = np.nan
    with pytest.raises(ng.InputError, match="frame 3 has NaN"):
        via.decode(decoder.model, LABELS, frames)


@pytest.mark.parametrize("columns", [5, 64, 70, 1000])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_is_found_in_every_column(columns, bad):
    decoder = CTCDecoder(["<blank>", *(chr(0x4E00 + n) for n in range(columns - 1))])
    for column in {0, 3, columns // 2, columns - 1}:
        frames = np.zeros((2, columns), np.float32)
        frames[1, column] = bad
        with pytest.raises(ng.InputError, match="frame 1 has NaN or infinite"):
            decoder.decode(frames)


@pytest.mark.parametrize("columns", [3, 63, 64, 65, 700])
@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_one_frame_has_the_softmax_of_its_logits(columns, temperature):
    labels = ["<blank>", *(chr(0x4E00 + n) for n in range(columns - 1))]
    logits = np.random.default_rng(columns).normal(5, 3, columns)
    expected = logits / temperature - np.logaddexp.reduce(logits / temperature)
    decoder = CTCDecoder(labels, temperature=temperature, **UNPRUNED)
    for frame in logits, np.exp(logits - np.logaddexp.reduce(logits)):
        found = {h.text: h.acoustic for h in decoder.decode_nbest([frame], columns)}
        assert [found[label] for label in ["", *labels[1:]]] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("padding", [0, -100, 1, 0.5, -np.inf, -1e300])
@pytest.mark.parametrize("form", ["logits", "log-probabilities", "probabilities"])
def test_padding_is_passed_over(decoder, padding, form):
    frames = FORMS[form](frames_for(BLURRED).astype(float))
    padded = np.pad(frames, [(0, 40), (0, 0)], constant_values=padding)
    assert decoder.decode_nbest(padded, 3) == decoder.decode_nbest(frames, 3)
    in_front = np.pad(frames, [(5, 0), (0, 0)], constant_values=padding)
    assert decoder.decode_nbest(in_front)[0].words[0] == ("the", 5, 10)
    assert decoder.decode(padded[-40:]) == ""


def test_lengths_cut_a_batch_with_any_padding(decoder):
    batch = np.stack([frames_for(BLURRED)] * 3)
    batch[1, 14:] = np.nan
    expected = ["the cat sat", "the cat", ""]
    assert decoder.decode_batch(batch, lengths=np.array([22, 14, 0])) == expected
    assert copy.copy(decoder).tune(batch, expected, lengths=[22, 14, 0]) == 0
    with pytest.raises(ng.InputError, match="2 lengths for 3 inputs"):
        decoder.decode_batch(batch, lengths=[22, 14])
    for lengths in [22, 14, 23], [1.0, 0.5, 0.5], [22, -1, 0]:
        with pytest.raises(ng.OptionError, match="lengths must be a whole number from 0 to 22"):
            decoder.decode_batch(batch, lengths=lengths)


def test_rough_probabilities(decoder):
    rough = np.exp(frames_for(BLURRED)).round(2) * 0.9
    rough[0, 2], rough[1, 0] = -1e-8, 1.004
    assert decoder.decode(rough) == "the cat sat"
    assert CTCDecoder(LABELS).decode_nbest(rough, 1)[0].acoustic > -1


def test_logits_are_not_taken_for_probabilities_by_their_first_frames():
    frames = [[0.1, 0.9], [0.9, 0.1], [-3.0, 4.0]]
    (found,) = CTCDecoder(["<blank>", "a"], **UNPRUNED).decode_nbest(frames, 1)
    (shifted,) = CTCDecoder(["<blank>", "a"], **UNPRUNED).decode_nbest(np.add(frames, 9), 1)
    assert found.acoustic == pytest.approx(shifted.acoustic, abs=1e-5)


def test_the_label_threshold_holds_for_blanks_and_repeats():
    model = train(["cat"] * 9 + ["the rat", "has"], 2, "witten-bell")
    extra_letter = frames_for([*"cat", {"s": 0.99, "<pad>": 0.01}])
    held_letter = np.delete(frames_for([*"cat", {"s": 0.99, "t": 0.01}]), 5, axis=0)
    for frames in extra_letter, held_letter:
        assert CTCDecoder(LABELS, model, alpha=2, label_threshold=5).decode(frames) == "cat"
        assert CTCDecoder(LABELS, model, alpha=2, label_threshold=4).decode(frames) == "cats"


def test_without_a_model_paths_still_add_up():
    """The likeliest path is two blanks, but the three paths that give "a" are likelier together."""
    (best, _) = CTCDecoder(["<blank>", "a"]).decode_nbest([[0.6, 0.4]] * 2)
    assert (best.text, best.language) == ("a", 0)
    assert best.score == best.acoustic == pytest.approx(math.log(0.64))


@pytest.mark.parametrize("seed", range(5))
def test_one_best_is_the_best_of_many(seed):
    decoder = CTCDecoder(LETTERS, train(TEXT, 3, "kneser-ney"), beam=3000, threshold=14)
    frames = noisy("the cat ate the rat", LETTERS, seed, noise=2)
    assert decoder.decode(frames) == decoder.decode_nbest(frames, 5)[0].text


def test_a_decoder_pickles_with_all_its_settings():
    options = {"hotwords": {"the eat": 9, "rat": None}, "lexicon": ["the", "eat", "cat", "sat"]}
    for model in train(TEXT, 3, "witten-bell"), None:
        original = CTCDecoder(["-", *LABELS[1:]], model, blank=0, beam=7, **options)
        original.alpha = 0.9
        twin = pickle.loads(pickle.dumps(original))
        found = twin.decode_nbest(frames_for(BLURRED))
        assert found == original.decode_nbest(frames_for(BLURRED))
        assert (found[0].text, twin.beam) == ("the eat sat", 7)
    word = pickle.loads(pickle.dumps(found[0].words[0]))
    assert (word, vars(word)) == (found[0].words[0], vars(found[0].words[0]))


def test_tuning_goes_by_characters_without_spaces():
    model = train(["我们在公园散步", "他们在学校上课"] * 3, 3, "witten-bell", unit="char")
    labels = ["<blank>", *"我们在公园散步他学校上课"]
    frames = frames_for([*"我们在公", {"校": 0.7, "园": 0.3}, *"散课"], labels)
    decoder = CTCDecoder(labels, model, alpha=0)
    assert decoder.tune([frames], ["我们在公园散步"]) == 1 / 7


def test_tuning_takes_mild_weights_where_strong_ones_gain_nothing(decoder):
    tuned = copy.copy(decoder)
    assert tuned.tune([frames_for("the|cat|sat")] * 3, ["the cat sat"] * 3) == 0
    assert (tuned.alpha * tuned.temperature, tuned.blank_penalty) <= (0.1, 0)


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


@pytest.mark.parametrize(
    ("kind", "text", "options", "rate", "default_limit", "tuned_limit"),
    [
        ("speech", "lm-train", {}, wer, 0.1229, 0.1172),
        ("ocr", "lm-train-ocr", {}, wer, 0.08, 0.07),
        ("ocr-forms", "lm-train-ocr", {"normalize": "punctuation"}, cer, 0.0041, 0.0041),
        ("ocr-chinese", "lm-train-chinese", {"unit": "char", "order": 5}, cer, 0.108, 0.104),
    ],
)
def test_real_recognisers(data, kind, text, options, rate, default_limit, tuned_limit):
    folder, options = data / "decoding", {"order": 4, "storage": "index"} | options
    model = ng.train(folder / f"{text}.txt.gz", smoothing="kneser-ney", **options)
    labels, *development = recordings(folder / f"{kind}-dev.npz")
    _, items, texts = recordings(folder / f"{kind}-test.npz")
    decoder = CTCDecoder(labels, model)
    assert rate(texts, decoder.decode_batch(items)) <= default_limit
    if kind == "ocr-forms":
        _, clean_items, clean_texts = recordings(folder / "ocr-forms-clean.npz")
        assert decoder.decode_batch(clean_items) == clean_texts
    reported = decoder.tune(*development)
    tuned_by = cer if kind == "ocr-chinese" else wer
    assert reported == tuned_by(development[1], decoder.decode_batch(development[0]))
    assert rate(texts, decoder.decode_batch(items)) <= tuned_limit


def test_spelling_correction():
    text = ["There are problems with this sentence.", "Their wit is dry.", "We are at home."]
    for normalize in None, "lower,punctuation":
        model = train(text * 200, 3, "witten-bell", normalize=normalize)
        assert ng.correct(model, "Their are problems wit this sentence.") == text[0]
        assert [ng.correct(model, same) for same in [*text, ""]] == [*text, ""]
    assert ng.correct(model, " We  are at hmoe.\n") == " We  are at home.\n"


def test_case_is_matched_or_refused(decoder):
    assert ng.rescore(decoder.model, [("CAT THE", -1), ("THE CAT", -1.1)])[0][0] == "THE CAT"
    assert ng.correct(decoder.model, "the CAR ate the Rab") == "the CAR ate the Rab"
    upper = train([line.upper() for line in TEXT * 99], 3, "witten-bell")
    assert ng.correct(upper, "the cta sat") == "the cat sat"
    with pytest.raises(ng.InputError, match="another case"):
        decoder.tune([frames_for(BLURRED)], ["THE CAT SAT"])
