"""Several words that are given in the place of one."""

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from tests.corpora import train

TAKING_WORDS = {
    "logprob": lambda model, word: model.logprob(word),
    "step": lambda model, word: model.step(model.start(), word)[0],
    "candidates": lambda model, word: model.score_candidates(model.start(), [word]).tolist(),
    "step_batch": lambda model, word: model.step_batch(model.start(), np.array([word]))[0].tolist(),
    "count": lambda model, word: model.count([word]),
    "context": lambda model, word: model.logprob("a", ("a", word)),
    "context iterator": lambda model, word: model.logprob("a", iter([word])),
    "distribution": lambda model, word: model.distribution([word]).tolist(),
    "predict": lambda model, word: model.predict([word]),
}


@pytest.mark.parametrize("ask", TAKING_WORDS.values(), ids=TAKING_WORDS)
@pytest.mark.parametrize("normalize", [None, "lower"])
def test_a_phrase_is_not_an_unknown_word(ask, normalize):
    words = train(["a two words"], normalize=normalize)
    for phrase in "two words", "two\xa0words", "never\tseen", "two\n", " two":
        with pytest.raises(ng.OptionError, match="not a single word"):
            ask(words, phrase)
    assert ask(words, " ") == ask(words, "never")
    characters = train(["a two words"], unit="char", normalize=normalize)
    with pytest.raises(ng.OptionError, match="'tw' is not a single character"):
        ask(characters, "tw")
    assert ask(characters, "語") == ask(characters, "の")


@pytest.mark.parametrize("ask", TAKING_WORDS.values(), ids=TAKING_WORDS)
def test_a_model_that_has_phrases_may_lack_one(ask):
    model = train([["new york", "a", "new york"]])
    assert ask(model, "los angeles") == ask(model, "never") != ask(model, "new york")


def test_sentences_and_the_kenlm_layer_take_tokens_as_they_are(tmp_path):
    model = train(["a two words"], output=tmp_path / "model")
    assert model.score(["a", "two words"]) == model.score("a never")
    theirs, before, after = layer.Model(model.path), layer.State(), layer.State()
    assert theirs.BaseScore(before, "two words", after) == model.logprob("never")


def test_a_character_that_normalising_composes_is_one():
    model = train(["abc"], unit="char", normalize="nfc")
    assert model.logprob("e\u0301") == model.logprob("<unk>")


def test_the_flashlight_adapter_takes_labels_as_they_are():
    pytest.importorskip("flashlight")
    from ngram_fast.compat.flashlight import FlashlightLM

    model = train(["abc"], unit="char")
    adapter = FlashlightLM(model, ["<pad>", "a"])
    scores = [adapter.score(adapter.start(False), index)[1] for index in (0, 1)]
    assert scores == [model.logprob(token, "<s>") for token in ("<unk>", "a")]
