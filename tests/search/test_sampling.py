from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import ngram_fast as ng
from tests.corpora import train, zipf_corpus

DRAWS = 20_000
TEXT = [line.replace("w7", "<unk>") for line in zipf_corpus(sentences=300, words=30, seed=3)]


def assert_fits(observed, probabilities):
    observed, expected = np.array(observed), np.array(probabilities) * sum(observed)
    assert not observed[expected == 0].any()
    rare = expected < 5
    pooled = [np.append(column[~rare], column[rare].sum()) for column in (observed, expected)]
    if (used := pooled[1] > 0).sum() > 1:
        assert chisquare(pooled[0][used], pooled[1][used]).pvalue > 1e-4


def shaped(logprobs, temperature=1.0, top_k=None, top_p=1.0, unknown=False):
    weights = 10 ** (logprobs / temperature)
    weights[0] *= unknown
    best = np.argsort(-weights, kind="stable")[:top_k]
    mass_before = (np.cumsum(weights[best]) - weights[best]) / weights[best].sum()
    kept = np.zeros_like(weights)
    kept[best[mass_before < top_p]] = weights[best[mass_before < top_p]]
    return kept / kept.sum()


def assert_next_words_fit(model, prompt, **options):
    sentences = model.sample_tokens(DRAWS, prompt, seed=5, max_length=1, **options)
    drawn = Counter([*tokens, "</s>"][len(prompt)] for tokens in sentences)
    expected = shaped(model.distribution(["<s>", *prompt]), **options)
    assert_fits([drawn[word] for word in model.vocabulary], expected)


@pytest.mark.parametrize("smoothing", ["add-one", "add-k", "mle", "kneser-ney"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"unknown": True},
        {"temperature": 0.5},
        {"temperature": 3},
        {"top_k": 4},
        {"top_p": 0.77},
        {"top_p": 0.933, "unknown": True},
        {"top_p": 0.61, "temperature": 2},
        {"top_k": 9, "top_p": 0.83, "temperature": 0.7},
    ],
    ids=str,
)
def test_next_words_fit_the_distribution(smoothing, options):
    model = train(TEXT, 3, smoothing)
    unseen = [] if smoothing == "mle" else [["w1", "never"], ["w29", "w28", "w1"]]
    for prompt in [], ["w1"], ["w2", "w1"], *unseen:
        assert_next_words_fit(model, prompt, **options)


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_whole_sentences_fit_their_scores(smoothing):
    model = train(["a b", "a b a", "b", "a a b", "b a"] * 3, 3, smoothing)
    drawn = Counter(model.sample(DRAWS, seed=1, unknown=True))
    short = [sentence for sentence in drawn if sentence.count(" ") < 2]
    observed, expected = [drawn[s] for s in short], 10 ** model.score_batch(short)
    assert_fits([*observed, DRAWS - sum(observed)], [*expected, 1 - expected.sum()])


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_the_seed_decides(smoothing, corpus):
    models = [train(corpus, 4, smoothing, storage) for storage in ("both", "trie", "index")]
    first = models[0].sample(50, seed=1)
    assert models[0].sample(50, seed=2, temperature=0.5) != first
    assert all(model.sample(50, seed=1) == first for model in models)
    assert models[0].sample(50) != models[0].sample(50)


def test_prompt_and_length():
    model = train(TEXT, 3)
    sentences = model.sample(200, prompt="<s> w1  never", seed=0, max_length=3)
    assert {tuple(sentence.split()[:2]) for sentence in sentences} == {("w1", "never")}
    assert max(len(sentence.split()) for sentence in sentences) == 5
    assert model.sample(0) == []


def test_a_character_prompt_keeps_its_last_space():
    model = train(["ab cd", "abe"], 4, "mle", unit="char")
    assert set(model.sample(30, prompt="ab ", seed=0)) == {"ab cd"}
    assert set(model.sample(30, prompt="ab", seed=0)) == {"ab cd", "abe"}
    assert model.predict("ab ") == [("c", 0)]


@pytest.mark.parametrize("options", [{"temperature": 0}, {"temperature": 1e-5}, {"top_p": 0}])
def test_greedy(options):
    model = train(["a b c", "a b c", "a b d"], 3)
    assert set(model.sample(20, **options)) == {"a b c"}


def test_mle_avoids_dead_ends_and_names_hopeless_prompts():
    model = train(["a <unk>", "b c"], 2, "mle")
    assert set(model.sample(50, seed=0)) == {"b c"}
    for options in {}, {"top_k": 2}, {"top_p": 0.5}:
        with pytest.raises(ng.UnsupportedError, match="probability 0"):
            model.sample(prompt="a", **options)


def test_predict_by_prefix(storage):
    model = train(["the cat", "the cat", "the cow", "the dog", "a cub"], 2, "kneser-ney", storage)
    assert [word for word, _ in model.predict("the", prefix="c")] == ["cat", "cow", "cub"]
    assert model.predict("the", prefix="x") == model.predict("the", k=0) == []
