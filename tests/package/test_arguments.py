from collections.abc import Sequence

import numpy as np
import pytest

import ngram_fast as ng
from tests.corpora import train

MODEL = ng.train(["a b", "b c b"])


@pytest.mark.parametrize(
    "options",
    [
        {"order": 0},
        {"order": 129},
        {"order": 2.5},
        {"smoothing": "laplace"},
        {"storage": "disk"},
        {"unit": "byte"},
        {"k": 0.5},
        {"k": 0, "smoothing": "add-k"},
        {"k": float("nan"), "smoothing": "add-k"},
        {"threads": 0},
        {"vocabulary": 5000},
        {"normalize": True},
        {"normalize": "punctuation", "unit": "char"},
    ],
    ids=str,
)
def test_bad_training_options(options):
    with pytest.raises(ng.OptionError, match=f"^{next(iter(options))} "):
        ng.train(["a b"], **options)


@pytest.mark.parametrize(
    "options",
    [{"n": -1}, {"temperature": -1}, {"top_k": 0}, {"top_p": 2}, {"max_length": -1}, {"seed": "x"}],
    ids=str,
)
def test_bad_sampling_options(options):
    with pytest.raises(ng.OptionError, match=f"^{next(iter(options))} "):
        MODEL.sample(**options)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: ng.Model("model.ngf"), "load"),
        (lambda: ng.correct("model.ngf", "a"), "from train or load"),
        (lambda: ng.rescore(MODEL, ["ab"]), "pairs"),
        (lambda: MODEL.step_batch([MODEL.start()] * 2, [3, 4]), "pack_states"),
        (lambda: MODEL.predict("a", prefix=None), "prefix must be a string"),
    ],
)
def test_a_natural_slip_is_told_the_remedy(call, remedy):
    with pytest.raises(TypeError, match=remedy):
        call()


@pytest.mark.parametrize("sentence", [None, 3, b"a b", ["a", None], {"a"}])
def test_things_that_are_no_sentence(sentence):
    expected = MODEL.score("a b")
    with pytest.raises(TypeError):
        MODEL.score(sentence)
    with pytest.raises(TypeError):
        MODEL.score_batch(["a", sentence])
    assert MODEL.score("a b") == expected


def test_a_string_is_not_a_batch():
    with pytest.raises(TypeError, match="list of sentences"):
        MODEL.score_batch("a b")
    assert MODEL.score_batch([]).shape == (0,)


def test_ids():
    assert MODEL.step(MODEL.start(), np.int32(3)) == MODEL.step(MODEL.start(), "b")
    for word in -1, 6, 2**70:
        with pytest.raises(ng.OptionError, match="no word has id"):
            MODEL.step(MODEL.start(), word)


def test_count_takes_up_to_the_order():
    for ngram in "", "a b c d":
        with pytest.raises(ng.OptionError, match="1 to 3"):
            MODEL.count(ngram)


def test_the_vocabulary_is_a_sequence(storage):
    vocabulary = ng.train(["a b", "b c b"], storage=storage).vocabulary
    assert isinstance(vocabulary, Sequence)
    assert list(vocabulary) == ["<unk>", "<s>", "</s>", "b", "a", "c"]
    assert (vocabulary[-1], vocabulary[3:5], vocabulary.index("a")) == ("c", ["b", "a"], 4)
    assert [word in vocabulary for word in ("a", "<unk>", "z", "", 3)] == [1, 1, 0, 0, 0]
    with pytest.raises(IndexError):
        vocabulary[6]
    with pytest.raises(ValueError, match="not in the vocabulary"):
        vocabulary.index("z")


def test_the_library_is_silent_but_reports_progress(corpus, capfd):
    stages = {}
    train(corpus, 3, "kneser-ney", progress=lambda stage, *state: stages.update({stage: state}))
    assert capfd.readouterr() == ("", "")
    assert len(stages) == 5
    assert all(total in (None, done) for done, total in stages.values())
