"""Mixtures and class models."""

import math
import pickle
import random
from itertools import product

import pytest

import ngram_fast as ng
from tests.agreement import (
    assert_distribution_agrees,
    assert_scores_agree,
    assert_steps_agree,
    assert_sums_to_one,
)
from tests.corpora import train, zipf_corpus
from tests.reference import AddK, Arpa, KneserNey, Reference, WittenBell
from tests.search.test_sampling import assert_next_words_fit

FIRST = zipf_corpus(sentences=150, words=30, seed=5)
SECOND = [line.replace("w2", "x2") for line in zipf_corpus(sentences=150, words=40, seed=6)]
ASKED = [line.split() for line in [*FIRST[:3], *SECOND[:3], "w2 x2 never w1 <s> w35", ""]]


def split(lines):
    return [line.split() for line in lines]


class Mixed(Reference):
    def __init__(self, parts, weights):
        self.parts, self.weights = parts, weights
        self.order = max(part.order for part in parts)
        self.known = set().union(*(part.known for part in parts))

    def probability(self, word, context):
        total = 0
        for part, weight in zip(self.parts, self.weights, strict=True):
            sharing = 1 if word in part.known - {"<unk>"} else len(self.known - part.known) + 1
            total += weight * 10 ** part.logprob(word, context) / sharing
        return total

    def token_scores(self, sentence, bos=True, eos=True):
        self.counts = {}
        own = super().token_scores(sentence, bos, eos)
        inner = zip(*(part.token_scores(sentence, bos, eos) for part in self.parts), strict=True)
        return [(s[0], max(i[1] for i in each), s[2]) for s, each in zip(own, inner, strict=True)]


def assert_behaves_as(model, reference, tmp_path):
    model.save(tmp_path / "model")
    for same in model, ng.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_scores_agree(same, reference, ASKED, 1e-5)
    for words in ASKED:
        assert_steps_agree(model, reference, words, 1e-5)
        assert_distribution_agrees(model, reference, words[:3], 1e-5)


def test_a_mixture_of_different_vocabularies(storage, tmp_path):
    a, b = train(FIRST, 3, "kneser-ney", storage), train(SECOND, 2, "add-one", storage)
    parts = [KneserNey(split(FIRST), 3), AddK(split(SECOND), 2, 1)]
    model = ng.mix([a, b], weights=[3, 1])
    a.close()
    assert (model.weights, model.order, model.smoothing) == ([0.75, 0.25], 3, "mixture")
    assert_behaves_as(model, Mixed(parts, [0.75, 0.25]), tmp_path)

    text = ["y1 w1 y2"]
    nested = ng.mix([model, train(text, 4, "witten-bell")])
    reference = Mixed([Mixed(parts, [0.75, 0.25]), WittenBell(split(text), 4)], [0.5, 0.5])
    assert_behaves_as(nested, reference, tmp_path)


@pytest.mark.parametrize("kind", ["words", "mixture", "classes", "both"])
def test_predictions_are_the_top_of_the_distribution(kind):
    """The vocabulary is large enough for a mixture to weigh only a shortlist."""
    text = zipf_corpus(sentences=3000, words=4000, seed=7)
    text[::5] = [line.replace("w1", "überlänge1") for line in text[::5]]
    words, classes = train(text, 3, "kneser-ney"), ng.train_classes(text, 2, 20)
    parts = {"mixture": [words, train(SECOND, 2)], "both": [words, classes]}.get(kind)
    model = ng.mix(parts) if parts else words if kind == "words" else classes
    vocabulary = list(model.vocabulary)
    for context in [[], ["<s>"], ["never"], *(line.split()[:2] for line in text[:10])]:
        by_word = dict(zip(vocabulary, model.distribution(context), strict=True))
        del by_word["<unk>"], by_word["<s>"]
        for prefix, k in product(["", "w", "w23", "ü", "überlä", "überlänge12", "<", "z"], [1, 8]):
            expected = sorted((p for w, p in by_word.items() if w.startswith(prefix)), reverse=True)
            found = dict(model.predict(context, k, prefix))
            assert list(found.values()) == pytest.approx(expected[:k])
            assert found == pytest.approx({w: by_word[w] for w in found if w.startswith(prefix)})
    drawn = {words[0] for words in model.sample_tokens(300, seed=0, top_k=3, max_length=1) if words}
    assert drawn == dict(model.predict("<s>", 3)).keys() - {"</s>"}


def test_em_finds_the_weights_that_made_the_text():
    models = [train(text, 2, "kneser-ney") for text in (FIRST, SECOND, ["z z z"])]
    text = ng.mix(models, [0.7, 0.3, 0]).sample(3000, seed=0, unknown=True)
    assert ng.mix(models, tune_on=iter(text)).weights == pytest.approx([0.7, 0.3, 0], abs=0.02)


@pytest.mark.parametrize("options", [{}, {"unknown": True}, {"temperature": 2}, {"top_p": 0.71}])
def test_samples_fit(options):
    classes = ng.train_classes(SECOND, 2, 5)
    model = ng.mix([train(FIRST, 3, "kneser-ney"), train(SECOND[:9], 2), classes], [2, 1, 1])
    for each in model, classes:
        for prompt in [], ["w1", "x2"]:
            assert_next_words_fit(each, prompt, **options)


def test_a_static_mixture(tmp_path):
    models = [train(FIRST, 3, "kneser-ney"), train(SECOND, 2, "good-turing", "trie")]
    dynamic = ng.mix(models, [0.6, 0.4])
    static = ng.mix(models, [0.6, 0.4], static=True, output=tmp_path / "lm.arpa")
    listed = Arpa.read(tmp_path / "lm.arpa").entries
    seen = Reference(split(FIRST), 3).counts.keys() | Reference(split(SECOND), 2).counts.keys()
    assert listed.keys() == seen | {("<unk>",)}
    for *context, word in seen - {("<s>",)}:
        assert listed[*context, word][0] == pytest.approx(dynamic.logprob(word, context), abs=1e-5)
    assert_sums_to_one(static, FIRST[:4] + SECOND[:4])
    assert static.perplexity(FIRST) == pytest.approx(dynamic.perplexity(FIRST), rel=0.02)
    assert_sums_to_one(static.prune(size=200), FIRST[:2])


def test_what_cannot_be_mixed():
    model = train(FIRST, 2, "witten-bell")
    for call, message in (
        (lambda: ng.mix([]), "one or more"),
        (lambda: ng.mix([model], [1, 1]), "one for each"),
        (lambda: ng.mix([model, model], [-1, 2]), "weights"),
        (lambda: ng.mix([model], [1], tune_on=FIRST), "not both"),
        (lambda: ng.mix([model], tune_on=[""]), "empty"),
        (lambda: ng.mix([model, train(FIRST, normalize="lower")]), "normalize"),
        (lambda: ng.mix([model, train(FIRST, 2, "stupid-backoff")]), "sum to 1"),
        (lambda: ng.mix([model, train(FIRST)], static=True), "resmooth"),
        (lambda: ng.mix([ng.mix([model])], static=True), "not classes or mixtures"),
        (lambda: ng.mix([model]).count("w1"), "no counts"),
    ):
        with pytest.raises(ng.Error, match=message):
            call()


class ClassModel(Reference):
    def __init__(self, sentences, order, classes):
        super().__init__(sentences, order)
        self.known |= classes.keys()
        self.class_of = {word: classes.get(word, word) for word in self.known}
        self.inner = WittenBell([[self.class_of[w] for w in words] for words in sentences], order)
        self.weight = {word: self.counts[word,] or 0.5 for word in self.known}

    def probability(self, word, context):
        name = self.class_of[word]
        total = sum(self.weight[w] for w in self.known if self.class_of[w] == name)
        inner = self.inner.probability(name, tuple(self.class_of[w] for w in context))
        return inner * self.weight[word] / total

    def token_scores(self, sentence, bos=True, eos=True):
        inner = self.inner.token_scores([self.class_of.get(w, "<unk>") for w in sentence], bos, eos)
        own = super().token_scores(sentence, bos, eos)
        return [(a[0], b[1], a[2]) for a, b in zip(own, inner, strict=True)]


def test_given_classes(storage, tmp_path):
    classes = {f"w{i}": f"c{i % 4}" for i in range(3, 30)} | {"never": "c1"}
    model = ng.train_classes(FIRST, 3, classes, "witten-bell", storage)
    assert model.classes() == classes
    assert_behaves_as(model, ClassModel(split(FIRST), 3, classes), tmp_path)
    (path := tmp_path / "classes").write_text("".join(f"{w}\t{c}\n" for w, c in classes.items()))
    assert ng.train_classes(FIRST, 3, path, "witten-bell", storage).fingerprint == model.fingerprint
    for text, message in ("a x\nb\n", "line 2: expected"), ("a x\na y\n", "line 2: 'a' is in two"):
        path.write_text(text)
        with pytest.raises(ng.InputError, match=message):
            ng.train_classes(FIRST, classes=path)


@pytest.mark.parametrize("seed", [1, 2])
def test_induction_finds_planted_classes(seed):
    rng = random.Random(0)
    text = [
        [f"{kind}{rng.randrange(6)}" for kind in rng.choice(["dnv", "danvdn"])] for _ in range(900)
    ]
    classes = ng.train_classes(text, 2, 6, seed=seed).classes()
    assert len({(word[0], name) for word, name in classes.items()}) == len(set(classes.values()))


def test_no_single_move_improves_induced_classes():
    text = split(FIRST)
    classes = ng.train_classes(text, 2, 4).classes()

    def likelihood(classes):
        counts = Reference([[classes[word] for word in words] for words in text], 2).counts
        return sum((1 if len(g) == 2 else -2) * c * math.log(c) for g, c in counts.items())

    moves = [classes | {word: name} for word in classes for name in set(classes.values())]
    assert max(map(likelihood, moves)) == pytest.approx(likelihood(classes), abs=1e-5)


def test_more_classes_than_words_is_the_word_model():
    expected = train(FIRST, 3, "kneser-ney").score_batch(ASKED)
    assert ng.train_classes(FIRST).score_batch(ASKED) == pytest.approx(expected)


def test_classes_help_on_the_penn_treebank(penn):
    models = [ng.train(penn["train"], 5, "kneser-ney", "index")]
    models += [ng.train_classes(penn["train"], 5, n, storage="index") for n in (50, 200, 600)]
    assert ng.mix(models, tune_on=penn["valid"]).perplexity(penn["test"]) < 125.5


def test_too_many_classes(monkeypatch):
    with pytest.raises(ng.OptionError, match="from 1 to 8192"):
        ng.train_classes(["a b c"], classes=8193)
    monkeypatch.setattr("_ngram_core.table.corpus.MOST_NARROW_COUNT", 4)
    with pytest.raises(ng.InputError, match="4 billion tokens"):
        ng.train_classes(["a b c"], classes=2)
