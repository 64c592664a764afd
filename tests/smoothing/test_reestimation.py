"""Re-smoothing, extending, merging, fitting weights and comparing."""

import warnings
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from tests.corpora import corpora, train
from tests.reference import SMOOTHINGS


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_it_equals_training_at_once(smoothing, storage, corpus):
    settings = SMOOTHINGS[smoothing][0](3)
    expected = train(corpus, 3, smoothing, storage, **settings).fingerprint
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ng.DiscountWarning)
        higher = train(corpus, 5, storage="index")
        assert higher.resmooth(smoothing, 3, storage, **settings).fingerprint == expected
        parts = [train(corpus[i::3], 3, smoothing, "trie", **settings) for i in range(3)]
        assert ng.merge(parts, storage=storage).fingerprint == expected
        extended = parts[0].extend(corpus[1::3] + corpus[2::3])
        assert extended.convert(storage).fingerprint == expected


@given(first=corpora, second=corpora, order=st.integers(1, 7))
def test_merging_any_corpora(storage, first, second, order):
    a, b, both = (train(text, order, storage=storage) for text in (first, second, first + second))
    assert ng.merge([a, b]).fingerprint == b.extend(first).fingerprint == both.fingerprint


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"cutoffs": [0, 1]}, "count cut-offs"),
        ({"min_count": 2}, "a vocabulary limit"),
        ({"max_vocabulary": 10**6}, "a vocabulary limit"),
        ({"vocabulary": ["w1"]}, "a vocabulary limit"),
    ],
)
def test_incomplete_counts_are_refused(options, reason, corpus):
    model = train(corpus, **options)
    for call in lambda: model.extend(["w1"]), lambda: ng.merge([train(corpus), model]):
        with pytest.raises(ng.UnsupportedError, match=reason):
            call()
    assert reason in model.resmooth("witten-bell").info()["counts"]


@pytest.mark.parametrize("smoothing", ["good-turing", "witten-bell", "kneser-ney"])
def test_counts_that_were_cut_off_keep_their_mass(smoothing, penn):
    direct = train(penn["train"], 3, smoothing, "index", cutoffs=[0, 1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ng.DiscountWarning)
        again = train(penn["train"], 3, storage="index", cutoffs=[0, 1]).resmooth(smoothing)
    assert again.perplexity(penn["test"]) < 1.1 * direct.perplexity(penn["test"])


def test_models_that_do_not_match(corpus):
    with pytest.raises(ng.InputError, match="order=2"):
        ng.merge([train(corpus, 2), train(corpus, 3)])
    with pytest.raises(ng.InputError, match="unit"):
        ng.merge([train(corpus), train(corpus, unit="char")])
    with pytest.raises(ng.OptionError, match="order"):
        train(corpus).resmooth(order=4)
    merged = ng.merge([train(corpus, 2), train(corpus, 3)], order=2)
    assert merged.fingerprint == train(corpus * 2, 2).fingerprint


def test_a_model_is_not_replaced_by_what_is_made_from_it(corpus, tmp_path):
    model = train(corpus, output=tmp_path / "model")
    for call in model.resmooth, model.convert:
        with pytest.raises(ng.OptionError, match="also an input"):
            call(output=tmp_path / "model")


def test_fitted_weights_are_the_best(corpus, held_out):
    model = train(corpus, 3, "interpolated", tune_on=held_out)
    best = model.perplexity(held_out)
    for n in range(3):
        for change in -0.02, 0.01:
            weights = model.weights
            weights[n] = min(weights[n] + change, 0.9999)
            assert model.resmooth(weights=weights).perplexity(held_out) > best
    assert model.extend(["w1"]).weights == model.weights
    assert model.resmooth(order=2).weights == model.weights[:2]


def test_leaving_one_out_comes_close_to_held_out_text(penn):
    fitted = ng.train(penn["train"], 3, "interpolated", "index", tune_on=penn["valid"])
    alone = ng.train(penn["train"], 3, "interpolated", "index")
    assert 1 < alone.perplexity(penn["valid"]) / fitted.perplexity(penn["valid"]) < 1.1


def test_witten_bell_agrees_with_nltk(corpus):
    lm = pytest.importorskip("nltk.lm")
    sentences = [["<s>", *line.split(), "</s>"] for line in corpus]
    theirs = lm.WittenBellInterpolated(2)
    bigrams = [[*zip(words[1:]), *pairwise(words)] for words in sentences]
    theirs.fit(bigrams, [word for words in sentences for word in words])
    ours = train(corpus, 2, "witten-bell")
    # NLTK stops at unigram frequencies, where we go on to the uniform distribution.
    for context in "w1", "w7", "<s>":
        gamma = 10 ** (ours.logprob("<unk>", [context]) - ours.logprob("<unk>"))
        for word in ours.vocabulary[2:]:
            own = 10 ** ours.logprob(word, [context]) - gamma * 10 ** ours.logprob(word)
            expected = theirs.score(word, [context])
            assert own + gamma * theirs.score(word) == pytest.approx(expected, rel=1e-4)


@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
def test_compare_equals_training_each(corpus, held_out, tmp_path):
    texts = {"seen": corpus, "$unseen^": held_out}
    rows = ng.compare(iter(corpus), {name: iter(text) for name, text in texts.items()}, min_count=2)
    assert len(rows) == 2 * 6 * 3
    for row in rows:
        model = train(corpus, row.order, row.smoothing, min_count=2)
        expected = model.evaluate(texts[row.text])
        assert row.perplexity == pytest.approx(expected.perplexity)
        assert row.perplexity_without_unknown == pytest.approx(expected.perplexity_without_unknown)
    ng.draw(rows, tmp_path / "chart.svg")
    assert "$unseen^" in (tmp_path / "chart.svg").read_text()
