import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from tests.agreement import assert_distribution_agrees, assert_scores_agree, assert_steps_agree
from tests.corpora import corpora, queries, train
from tests.reference import SMOOTHINGS, AddK

pytestmark = pytest.mark.parametrize("smoothing", SMOOTHINGS)


def build(sentences, order, smoothing, storage, source=None, **options):
    settings, reference = SMOOTHINGS[smoothing]
    model = train(source or sentences, order, smoothing, storage, **settings(order), **options)
    reference = reference(sentences, order)
    # Back-off models are stored as float32; the counting rule is exact.
    return model, reference, 1e-11 if isinstance(reference, AddK) else 1e-5


def assert_all_agree(model, reference, tolerance, sentences):
    assert list(model.vocabulary) == reference.vocabulary
    assert_scores_agree(model, reference, sentences, tolerance)
    for words in sentences:
        assert_steps_agree(model, reference, words, tolerance)
        for context in words[:2], words, ["<s>", *words[:1]]:
            seen = reference.followers[reference.ngram(context, "</s>")[:-1]]
            total = {"mle": 1 if seen else 0, "stupid-backoff": None}.get(model.smoothing, 1)
            assert_distribution_agrees(model, reference, context, tolerance, total)


@given(text=corpora, order=st.integers(1, 6), asked=st.lists(queries, min_size=1, max_size=3))
def test_small_corpora(smoothing, storage, text, order, asked):
    model, reference, tolerance = build(text, order, smoothing, storage)
    assert_all_agree(model, reference, tolerance, asked + text[:2])
    assert [model.score(" ".join(words)) for words in asked] == [model.score(w) for w in asked]


def test_larger_corpus(smoothing, storage, corpus, held_out):
    sentences = [line.split() for line in corpus]
    model, reference, tolerance = build(sentences, 4, smoothing, storage, source=corpus)
    asked = [line.split() for line in held_out]
    assert_all_agree(model, reference, tolerance, asked[:6] + sentences[:2])
    if smoothing == "stupid-backoff":
        for refused in lambda: model.perplexity(held_out), model.sample:
            with pytest.raises(ng.UnsupportedError, match="do not sum to 1"):
                refused()
        return

    scores = [score for sentence in asked for score in reference.token_scores(sentence)]
    total = sum(score for score, _, _ in scores)
    known = [score for score, _, unknown in scores if not unknown]
    assert len(known) < len(scores)
    assert model.perplexity(held_out) == pytest.approx(10 ** (-total / len(scores)))
    assert vars(model.evaluate(asked)) == pytest.approx(
        {
            "perplexity": 10 ** (-total / len(scores)),
            "perplexity_without_unknown": 10 ** (-sum(known) / len(known)),
            "bits_per_token": -total / len(scores) / math.log10(2),
            "logprob": total,
            "sentences": len(asked),
            "tokens": len(scores),
            "unknown": len(scores) - len(known),
        }
    )


@pytest.mark.parametrize("order", [2, 12, 20, 128])
def test_characters_at_high_orders(smoothing, storage, order):
    rng = random.Random(order)
    phrases = ["ab", "ба", "a 語", "😀b", "abba abba"]
    lines = ["".join(rng.choices(phrases, k=rng.randint(1, 40))) for _ in range(8)]
    sentences = [list(line) for line in lines]
    model, reference, tolerance = build(sentences, order, smoothing, storage, lines, unit="char")
    # Longer than the window that the scorer works in.
    long = lines[0] + "x" + "".join(lines[1:])
    assert len(long) > 256
    assert_all_agree(model, reference, tolerance, [sentences[0][:25]])
    assert model.score(long) == pytest.approx(reference.score(list(long)), rel=tolerance)
    assert [s.matched for s in model.token_scores(long)] == [
        matched for _, matched, _ in reference.token_scores(list(long))
    ]


def test_every_count(smoothing, storage, corpus):
    model, reference, _ = build([line.split() for line in corpus[:300]], 3, smoothing, storage)
    if storage == "index" and not isinstance(reference, AddK):
        with pytest.raises(ng.UnsupportedError, match="no counts"):
            model.count("w1")
        return
    assert {ngram: model.count(ngram) for ngram in reference.counts} == reference.counts
    for ngram in "never", "w1 never", "</s> <s>", "w1 </s> w1", "<unk>":
        assert model.count(ngram) == 0
