"""Wherever texts are ranked or filtered, an unknown word does not outscore the rarest word."""

import json
import random
import string

import numpy as np
import pytest

import ngram_fast as ng
from tests.corpora import train
from tests.interfaces import call

pytestmark = pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
SMOOTHINGS = ["add-one", "add-k", "kneser-ney", "good-turing", "witten-bell", "absolute"]
VOCABULARIES = {
    "all": {},
    "min_count": {"min_count": 2},
    "max_vocabulary": {"max_vocabulary": 300},
    "list": {"vocabulary": ["the", "of", "to", "a", "in", "and", "said", "never-seen"]},
}


def perplexities(model, texts):
    lines = "\n".join(json.dumps({"text": text}) for text in texts)
    documents = call("score", model.path, stdin=lines.encode())
    return np.array([json.loads(document)["perplexity"] for document in documents])


def ranking_score(model, text):
    return ng.rescore(model, [(text, 0)], alpha=1)[0][1] / np.log(10)


@pytest.mark.parametrize("vocabulary", VOCABULARIES)
@pytest.mark.parametrize("smoothing", [*SMOOTHINGS, "interpolated"])
def test_the_threshold_that_keeps_real_text_drops_junk(penn, smoothing, vocabulary, tmp_path):
    training, test = (
        [line.replace("<unk>", "rare") for line in penn[part][:3000]] for part in ("train", "test")
    )
    model = train(training, 3, smoothing, "index", tmp_path / "model", **VOCABULARIES[vocabulary])
    rng = random.Random(0)
    real = ["\n".join(test[at : at + 5]) for at in range(0, 1000, 5)]
    junk = [
        " ".join("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(40)) for _ in real
    ]
    threshold = np.quantile(perplexities(model, real), 0.95)
    assert np.mean(perplexities(model, junk) <= threshold) <= 0.01


def generous_models(corpus):
    limited = train(corpus, 3, "kneser-ney", min_count=3)
    yield limited
    yield train(corpus, 2, min_count=3, storage="trie")
    yield train(corpus, 3, "stupid-backoff", min_count=3)
    yield train(corpus[:100], 3, "good-turing")
    yield ng.train_classes(corpus, 2, 5, max_vocabulary=50)
    yield ng.mix([limited, train(corpus[:100], 2, "good-turing")])


def test_an_unknown_word_scores_no_more_than_the_rarest_in_its_place(corpus, held_out):
    for model in generous_models(corpus):
        unigrams = {word: model.logprob(word) for word in model.vocabulary[3:]}
        least = min(unigrams.values())
        rarest = [word for word, logprob in unigrams.items() if logprob == least][-1]
        assert model.logprob("<unk>") > least
        for line in held_out[:40]:
            words = line.split()
            scores = model.token_scores([w if w in unigrams else rarest for w in words] + [rarest])
            is_known = [word in unigrams for word in words] + [False, True]
            expected = sum(
                score.logprob if known else min(score.logprob, least, -4)
                for score, known in zip(scores, is_known, strict=True)
            )
            assert ranking_score(model, f"{line} qqq") == pytest.approx(expected)


def test_plain_kneser_ney_keeps_its_scores(corpus, held_out):
    model = train(corpus, 4, "kneser-ney")
    for line in [*held_out, "", "qq", "qq zz w1 <unk> <s> w2"]:
        assert ranking_score(model, line) == pytest.approx(model.score(line))


def test_an_arpa_files_floor_and_impossible_words(tmp_path):
    def loaded(entries, **options):
        lines = ["-99 <s>", "-1 </s>", "-1 a", "-5 b", "-99 <pad>", *entries]
        text = "\n".join(["\\data\\", f"ngram 1={len(lines)}", "\\1-grams:", *lines, "\\end\\\n"])
        (tmp_path / "lm.arpa").write_text(text)
        return ng.load(tmp_path / "lm.arpa", **options)

    assert ranking_score(loaded(["-0.5 <unk>"]), "a qq") == pytest.approx(-7)
    assert ranking_score(loaded([], unknown_logprob=-1000), "a qq") == pytest.approx(-1002)


def test_correct_does_not_keep_a_slip_for_being_unknown():
    text = ["we saw the harbour"] * 2 + [f"we saw the thing{number}" for number in range(3000)]
    assert ng.correct(train(text, 3, "kneser-ney", min_count=2), "we saw the harbuor") == text[0]


def test_compare_does_not_reward_generosity_to_unknown_words(penn):
    training, test = (
        [line.replace("<unk>", "rare") for line in penn[part][:2000]] for part in ("train", "test")
    )
    generous, plain = rows = ng.compare(training, test, [3], ["good-turing", "kneser-ney"])
    assert generous.perplexity < plain.perplexity
    assert generous.capped_perplexity > plain.capped_perplexity == pytest.approx(plain.perplexity)
    for row, line in zip(rows, ng.tabulate(rows)[-2:], strict=True):
        assert line.split()[1] == f"{row.capped_perplexity:,.1f}"
