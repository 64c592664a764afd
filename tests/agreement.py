"""Checks that hold every entry point of a model to one reference."""

import math

import numpy as np
from pytest import approx  # noqa: PT013


def assert_scores_agree(model, reference, sentences, tolerance):
    for bos in True, False:
        for eos in True, False:
            expected = [reference.score(sentence, bos, eos) for sentence in sentences]
            singly = [model.score(sentence, bos, eos) for sentence in sentences]
            assert singly == approx(expected, abs=tolerance, rel=tolerance)
            assert model.score_batch(sentences, bos=bos, eos=eos).tolist() == singly
    for sentence in sentences:
        found, expected = model.token_scores(sentence), reference.token_scores(sentence)
        assert [score[1:] for score in found] == [score[1:] for score in expected]
        assert [s.logprob for s in found] == approx([s[0] for s in expected], abs=tolerance)


def assert_steps_agree(model, reference, words, tolerance):
    for history in ["<s>"], []:
        state = model.start(bos=bool(history))
        for word in words:
            expected = approx(reference.logprob(word, history), abs=tolerance)
            assert model.logprob(word, history) == expected
            logprob, after = model.step(state, word)
            assert logprob == expected
            if word in model.vocabulary:
                assert model.step(state, model.vocabulary.index(word)) == (logprob, after)
            state, history = after, [*history, word]


def assert_sums_to_one(model, sentences, tolerance=1e-5):
    for words in map(str.split, sentences):
        for stop in range(len(words) + 1):
            for context in words[:stop], ["<s>", *words[:stop]]:
                assert np.sum(10 ** model.distribution(context)) == approx(1, abs=tolerance)


def assert_distribution_agrees(model, reference, context, tolerance, total=1):
    expected = [reference.logprob(word, context) for word in model.vocabulary]
    found = model.distribution(context)
    assert found.tolist() == approx(expected, abs=tolerance)
    if total is not None:
        assert np.sum(10**found) == approx(total, abs=1e-5)
    by_word = dict(zip(model.vocabulary, found.tolist(), strict=True))
    del by_word["<unk>"]
    possible = sorted((score for score in by_word.values() if score > -math.inf), reverse=True)
    predicted = model.predict(context, k=5)
    assert [score for _, score in predicted] == approx(possible[:5])
    assert [by_word[word] for word, _ in predicted] == approx(possible[:5])
    assert len(dict(predicted)) == len(predicted)
