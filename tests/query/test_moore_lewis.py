"""The difference of two models' cross-entropies."""

import json
import math
import random

import numpy as np
import pytest

import ngram_fast as ng
from tests.corpora import train, zipf_corpus
from tests.interfaces import Refusal, call

DIFFERENCE = "cross_entropy_difference"
POOL = zipf_corpus(sentences=3000, words=5000, seed=3)


def differences(model, documents, general):
    return ng.score_documents(model, documents, general_model=general)[DIFFERENCE]


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_with_one_vocabulary_it_is_the_plain_difference(corpus, held_out, smoothing, storage):
    model = train(corpus, 3, smoothing, storage, min_count=2)
    general = train(POOL[:500], 2, smoothing, storage, vocabulary=model.vocabulary[3:])
    documents = [[*held_out[i : i + i % 4], "", "w1 never"] for i in range(50)]
    expected = [
        model.evaluate(lines).bits_per_token - general.evaluate(lines).bits_per_token
        for lines in documents
    ]
    found = differences(model, ["", *map("\n".join, documents), " "], general)
    assert found.tolist() == pytest.approx([math.nan, *expected, math.nan], nan_ok=True)


def test_unknown_words_get_a_share(corpus, held_out):
    model, general = train(corpus, 3, "kneser-ney"), train(POOL[:300], 3, "witten-bell")

    def log_share(word, lacking, other):
        lacked = {"<unk>", *(set(other.vocabulary) - set(lacking.vocabulary))}
        return other.logprob(word) - math.log10(sum(10 ** other.logprob(w) for w in lacked))

    def difference(sentence):
        total = general.score(sentence) - model.score(sentence)
        for word in sentence.split():
            if word not in model.vocabulary:
                total -= log_share(word, model, general)
            elif word not in general.vocabulary:
                total += log_share(word, general, model)
        return total * math.log2(10) / (len(sentence.split()) + 1)

    sentences = [*held_out[:20], *POOL[290:310], "never seen"]
    expected = list(map(difference, sentences))
    assert differences(model, sentences, general).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney", "good-turing"])
@pytest.mark.parametrize(("min_count", "general_min_count"), [(1, 1), (2, 1), (1, 2)])
def test_junk_is_not_taken_for_the_domain(penn, smoothing, min_count, general_min_count):
    rng = random.Random(1)
    lines = [line.replace("<unk>", "") for line in penn["train"][:5000]]
    domain = [line for line in lines if "million" in line]
    model = train(domain[30:], 2, smoothing, "index", min_count=min_count)
    general = train(lines[2000:], 2, smoothing, "index", min_count=general_min_count)
    junk = [" ".join(f"x{rng.random()}" for _ in range(10)) for _ in range(10)]
    wanted = differences(model, domain[:30], general)
    assert np.median(wanted) < differences(model, junk, general).min()


def test_the_command(corpus, held_out, tmp_path):
    model = train(corpus, 3, "kneser-ney", output=tmp_path / "model")
    general = train(POOL, 3, "kneser-ney", output=tmp_path / "general")
    lines = [*held_out[:30], "", *POOL[:30]]
    expected = differences(model, lines, general).tolist()

    def score(texts, *arguments):
        stdin = "\n".join(texts).encode()
        return call("score", model.path, *arguments, general_model=general.path, stdin=stdin)

    assert list(map(float, score(lines))) == pytest.approx(expected, abs=1e-6, nan_ok=True)
    in_json = [None if math.isnan(value) else value for value in expected]
    assert [json.loads(line)[DIFFERENCE] for line in score(lines, "--json")] == in_json
    kept = [line for line, value in zip(lines, expected, strict=True) if value <= -0.5]
    assert score(lines, "--max-difference", "-0.5") == kept != []

    table = [json.dumps({"ml": 1, "text": line}) for line in lines]
    assert [json.loads(row)[DIFFERENCE] for row in score(table)] == in_json
    rows = list(map(json.loads, score(table, "--max-difference=-0.5", "--difference-field=ml")))
    assert [row["text"] for row in rows] == kept
    assert list(rows[0]) == ["text", "perplexity", "unknown_words", "ml"]


def test_probabilities_of_zero(tmp_path):
    model = train(["a b", "c"], 2, "mle", output=tmp_path / "model")
    general = train(["b a", "c"], 2, "mle", output=tmp_path / "general")
    documents = ["a b", "b a", "c", "d"]
    expected = pytest.approx([-math.inf, math.inf, 0, math.nan], nan_ok=True)
    assert differences(model, documents, general).tolist() == expected
    stdin = "\n".join(documents).encode()
    rows = call("score", model.path, "--json", general_model=general.path, stdin=stdin)
    assert [json.loads(row)[DIFFERENCE] for row in rows] == [None, None, 0, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "char"}, "split text differently: unit"),
        ({"normalize": "lower"}, "split text differently: normalize"),
        ({"smoothing": "stupid-backoff"}, "no cross-entropy"),
    ],
)
def test_models_that_cannot_be_compared(options, message, tmp_path):
    model = train(["a b"], output=tmp_path / "model")
    general = train(["a b"], output=tmp_path / "general", **options)
    with pytest.raises(Refusal, match=message):
        call("score", model.path, general_model=general.path)
