"""The kenlm layer's literal markers and states, held against the kenlm module."""

import copy
import pickle
import random

import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from tests.corpora import train

WORDS = ["w1", "w2", "w3", "never", "<s>", "<s>", "</s>", "<unk>"]
# As IRSTLM and Sphinx write them, with <s> inside n-grams.
ARPA = """\\data\\
ngram 1=5
ngram 2=5
ngram 3=3

\\1-grams:
-1.5\t<unk>
{start}\t<s>\t-0.4
-0.7\t</s>\t-0.15
-0.5\tw1\t-0.3
-0.6\tw2\t-0.2

\\2-grams:
-1.1\t<s> <s>\t-0.25
-0.2\t<s> w1\t-0.1
-0.01\t</s> <s>\t-0.05
-0.3\tw1 w2\t-0.35
-0.4\tw2 </s>\t-0.12

\\3-grams:
-0.9\t<s> <s> w1
-0.02\tw2 </s> <s>
-0.8\t</s> <s> w1

\\end\\
"""


def answers(module, path, share_with_bos):
    model, rng, found = module.Model(str(path)), random.Random(0), []
    for _ in range(300):
        line = " ".join(rng.choices(WORDS, k=rng.randrange(7)))
        bos, eos = rng.random() < share_with_bos, rng.random() < 0.7
        found.append(model.score(line, bos, eos))
        found += [score for score, _, _ in model.full_scores(line, bos, eos)]
        state = module.State()
        (model.BeginSentenceWrite if bos else model.NullContextWrite)(state)
        for word in line.split():
            found.append(model.BaseScore(state.__copy__(), word, state))
    return found


def assert_as_kenlm(arpa, model_file, share_with_bos=0.7):
    expected = answers(pytest.importorskip("kenlm"), arpa, share_with_bos)
    for path in arpa, model_file:
        assert answers(layer, path, share_with_bos) == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("start", [0, -99, -3.5])
def test_the_files_own_numbers_for_the_start_marker(start, storage, tmp_path):
    (arpa := tmp_path / "lm.arpa").write_text(ARPA.format(start=start))
    ng.load(arpa).convert(storage, tmp_path / "model")
    ours = layer.Model(tmp_path / "model")
    assert ours.score("<s> w1", eos=False) == pytest.approx(-1.1 - 0.9)
    assert next(ours.full_scores("<s>", bos=False)) == (pytest.approx(start), 1, False)
    assert [length for _, length, _ in ours.full_scores("w2 </s> <s> <s>")] == [1, 2, 3, 2, 1]
    assert_as_kenlm(arpa, tmp_path / "model")
    ng.load(tmp_path / "model").to_arpa(tmp_path / "again.arpa")
    assert_as_kenlm(arpa, tmp_path / "again.arpa")


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "add-one"])
def test_a_trained_model_answers_as_kenlm_does_on_its_arpa(smoothing, storage, corpus, tmp_path):
    train(corpus, 3, smoothing, storage, tmp_path / "model").to_arpa(tmp_path / "lm.arpa")
    # Add-one's ARPA form is exact only for sentences that start with <s>.
    assert_as_kenlm(tmp_path / "lm.arpa", tmp_path / "model", 1 if smoothing == "add-one" else 0.7)


def test_the_model_itself_never_predicts_the_start_marker(tmp_path):
    (tmp_path / "lm.arpa").write_text(ARPA.format(start=0))
    model = ng.load(tmp_path / "lm.arpa")
    assert model.logprob("<s>", "</s>") == model.distribution("<s>")[1] == -float("inf")
    for made in model.prune(size=12), ng.mix([model, model], static=True):
        for context in "", "<s>", "w2 </s>":
            assert (10 ** made.distribution(context)).sum() == pytest.approx(1, abs=1e-5)


def test_a_mixture_starts_again_after_the_marker(corpus, tmp_path):
    mixed = ng.mix([train(corpus), train(corpus, 2, "witten-bell")], output=tmp_path / "model")
    expected = mixed.score("w2", eos=False) - 99 + mixed.score("w1")
    assert layer.Model(mixed.path).score("w2 <s> w1") == pytest.approx(expected)


@pytest.mark.parametrize("order", [2, 9])
def test_states(order, corpus, tmp_path):
    texts = {"a": corpus, "b": corpus[:99]}
    first, second = (layer.Model(train(texts[n], order, output=tmp_path / n).path) for n in texts)
    fresh, after = layer.State(), layer.State()
    for model in first, second, first:
        assert model.BaseScore(fresh, "w1", after) == model.score("w1", False, False)
    assert pickle.dumps(fresh) == pickle.dumps(layer.State())
    copies = [after.__copy__(), copy.copy(after), copy.deepcopy(after)]
    assert copies == [after] * 3
    first.BaseScore(after, "w2", after)
    assert after not in copies
    with pytest.raises(ng.OptionError, match="another model"):
        second.BaseScore(after, "w1", layer.State())
