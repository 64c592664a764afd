"""Cut-offs, pruning and quantisation."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from tests.agreement import assert_sums_to_one
from tests.corpora import corpora, train
from tests.reference import SMOOTHINGS, Arpa, Reference

NORMALISED = sorted(SMOOTHINGS.keys() - {"mle", "stupid-backoff"})


def entries(model, tmp_path):
    model.to_arpa(tmp_path / "entries")
    return Arpa.read(tmp_path / "entries").entries


@pytest.mark.parametrize("smoothing", NORMALISED)
def test_cutoffs(smoothing, storage, corpus, held_out, tmp_path):
    model = train(corpus, 4, smoothing, storage, cutoffs=[0, 1, 2])
    counts = Reference([line.split() for line in corpus], 4).counts
    kept = {ngram for ngram, count in counts.items() if count > min(len(ngram) - 1, 2)}
    assert entries(model, tmp_path).keys() == kept | {("<unk>",)}
    assert_sums_to_one(model, corpus[:4] + held_out[:4])
    scores = model.score_batch(held_out)
    assert ng.load(tmp_path / "entries").score_batch(held_out) == pytest.approx(scores, abs=1e-4)
    stepped = [
        model.logprob(w, ["<s>", *corpus[0].split()[:i]]) for i, w in enumerate(corpus[0].split())
    ]
    assert stepped == pytest.approx([s.logprob for s in model.token_scores(corpus[0], eos=False)])


@given(
    text=corpora, smoothing=st.sampled_from(["good-turing", "kneser-ney"]), extra=st.integers(0, 60)
)
def test_pruning_any_model_to_any_size(storage, text, smoothing, extra):
    model = train(text, 4, smoothing, storage)
    pruned = model.prune(size=len(model.vocabulary) + extra)
    assert sum(pruned.info()["ngrams"][1:]) <= extra
    assert_sums_to_one(pruned, [" ".join(words) for words in text[:3]])


def test_pruning_drops_what_changes_the_distribution_least(corpus, tmp_path):
    """Each bigram's cost by the definition: the relative entropy of leaving it out."""
    model = train(corpus[:150], 2, "witten-bell", "index")
    before, words = entries(model, tmp_path), list(model.vocabulary)
    unigrams = 10 ** model.distribution()
    costs = {}
    for context, word in (ngram for ngram in before if len(ngram) == 2):
        old = 10 ** model.distribution([context])
        listed = np.array([(context, w) in before and w != word for w in words])
        new = np.where(listed, old, unigrams * (1 - old[listed].sum()) / unigrams[~listed].sum())
        entropy = np.sum(old[old > 0] * np.log(old[old > 0] / new[old > 0]))
        weight = unigrams[words.index("</s>" if context == "<s>" else context)]
        costs[context, word] = math.expm1(weight * entropy)
    for threshold in 3e-4, 1e-3, 3e-3:
        after = entries(model.prune(threshold), tmp_path)
        kept = {ngram for ngram in after if len(ngram) == 2}
        assert 0 < len(kept) < len(costs)
        assert kept == {ngram for ngram, cost in costs.items() if cost > threshold}
        assert all(after[ngram][0] == before[ngram][0] for ngram in kept)


def test_pruning_beats_cutoffs_of_the_same_size(penn):
    cut = train(penn["train"], 3, "good-turing", cutoffs=[0, 4, 4])
    size = sum(cut.info()["ngrams"])
    pruned = train(penn["train"], 3, "good-turing").prune(size=size)
    assert 0.99 * size < sum(pruned.info()["ngrams"]) <= size
    assert pruned.perplexity(penn["test"]) < cut.perplexity(penn["test"])
    assert_sums_to_one(pruned, penn["test"][:3])


def test_pruning_an_import_with_missing_contexts(data):
    model = ng.load(data / "arpa/sphinx4_hellongram.lm").prune(size=800)
    assert sum(model.info()["ngrams"]) <= 800
    assert_sums_to_one(model, ["the purple cone on the left"], tolerance=1e-3)


def test_what_cannot_shrink(corpus):
    add_one, backoff = train(corpus), train(corpus, 3, "kneser-ney")
    for call in lambda: add_one.prune(1e-7), lambda: add_one.convert(quantize=8):
        with pytest.raises(ng.UnsupportedError, match="resmooth"):
            call()
    for call, message in (
        (backoff.prune, "needs a threshold"),
        (lambda: backoff.prune(size=5), "unigrams"),
        (lambda: backoff.convert(quantize=1), "quantize"),
        (lambda: train(corpus, cutoffs=[1, 1]), "min_count"),
        (lambda: train(corpus, cutoffs=1), "a list"),
    ):
        with pytest.raises(ng.OptionError, match=message):
            call()


@pytest.mark.parametrize("bits", [4, 8, 11])
def test_quantising(bits, corpus, held_out, tmp_path):
    exact = train(corpus, 4, "kneser-ney")
    models = [exact.convert(storage, quantize=bits) for storage in ("both", "trie", "index")]
    assert len({tuple(model.score_batch(held_out)) for model in models}) == 1
    assert [model.info()["counts"] for model in models] == ["complete", "none", "none"]
    assert (
        models[1].fingerprint == train(corpus, 4, "kneser-ney", "trie", quantize=bits).fingerprint
    )
    pruned = models[1].prune(1e-6)
    assert (
        len({values[1] for g, values in entries(pruned, tmp_path).items() if len(g) == 2})
        <= 2**bits
    )
    found = entries(models[1], tmp_path)
    for n in range(1, 5):
        for column in 0, 1:
            assert len({values[column] for g, values in found.items() if len(g) == n}) <= 2**bits
    assert models[1].perplexity(held_out) == pytest.approx(exact.perplexity(held_out), rel=2**-bits)


def test_eight_bits_on_real_text(penn):
    exact = ng.train(penn["train"], 4, "kneser-ney", "trie")
    small = exact.convert(quantize=8)
    assert small.perplexity(penn["test"]) == pytest.approx(
        exact.perplexity(penn["test"]), rel=0.002
    )
    assert small.info()["bytes"] < 0.6 * exact.info()["bytes"]
