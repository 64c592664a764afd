"""A new kind of model that has only `advance` gets every other call, alone and in mixtures."""

import importlib
import shutil
import subprocess
import sys
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from _ngram_core.embed.batches import distribution_rows, pack_states, step_rows
from _ngram_core.embed.kenlm_layer import KenlmFrontend
from _ngram_core.query.frontend import Frontend
from _ngram_core.query.mixture.scorer import LINK, Component, Mixture
from _ngram_core.runtime.words import BOS, EOS
from _ngram_core.search.sampler import Sampler
from _ngram_core.text.encoder import Encoder
from tests.corpora import train

SOURCES = Path(__file__).parents[2] / "src"
SETUP = f"""
from Cython.Build import cythonize
from setuptools import Extension, setup

include = [{str(SOURCES)!r}]
toy = Extension("toy_kind", ["toy_kind.pyx"], include_dirs=include, extra_compile_args=["-O0"])
setup(ext_modules=cythonize([toy], include_path=include))
"""
TEXT = ["a b c d", "b b a", "d a c"]


@pytest.fixture(scope="module")
def toy_kind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy_kind")
    shutil.copy(Path(__file__).with_name("toy_kind.pyx"), folder)
    subprocess.run([sys.executable, "-c", SETUP, "build_ext", "--inplace"], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("toy_kind").BigramTable


def scorer_of(model):
    return model._parts().scorer


def mixture(*weighted):
    size = weighted[0][1].vocabulary_size
    links = np.array([(word, 1) for word in range(size)], LINK)
    return Mixture(size, tuple(Component(scorer, weight, links) for weight, scorer in weighted))


@pytest.fixture(params=["alone", "mixed", "nested"])
def case(request, toy_kind):
    """A scorer, its vocabulary, and its probabilities in the rows that the toy kind has."""
    ngrams = train(TEXT, 2, "witten-bell")
    vocabulary, size = ngrams.vocabulary, len(ngrams.vocabulary)
    table = np.random.default_rng(0).random((size + 1, size))
    table[:, BOS] = 0
    table /= table.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        scorer = toy = toy_kind(np.log10(table))
    expected = table
    if request.param != "alone":
        others = 10 ** np.array([ngrams.distribution(c) for c in [[], *([w] for w in range(size))]])
        scorer = mixture((0.3, toy), (0.7, scorer_of(ngrams)))
        expected = 0.3 * table + 0.7 * others
    if request.param == "nested":
        scorer, expected = mixture((0.6, scorer), (0.4, toy)), 0.6 * expected + 0.4 * table
    return scorer, vocabulary, expected


def frontend(scorer, vocabulary):
    make_encoder = partial(
        Encoder, characters=False, unicode_spaces=False, normalize=None, id_limit=len(vocabulary)
    )
    return Frontend(scorer, vocabulary, make_encoder, False, 1)


def test_sentences(case):
    scorer, vocabulary, expected = case
    model, totals = frontend(scorer, vocabulary), np.empty(len(TEXT))
    model._score_into(TEXT, totals, True, True)
    for sentence, total in zip(TEXT, totals, strict=True):
        ids = [BOS, *map(vocabulary.index, sentence.split()), EOS]
        logprobs = np.log10([expected[before + 1, word] for before, word in pairwise(ids)])
        assert [token.logprob for token in model.token_scores(sentence)] == pytest.approx(logprobs)
        assert model.score(sentence) == total == pytest.approx(logprobs.sum())


def test_steps_and_distributions(case):
    scorer, vocabulary, expected = case
    model, size = frontend(scorer, vocabulary), len(vocabulary)
    empty = model.start(bos=False)
    states = [empty, *(model.step(empty, word)[1] for word in range(size))]
    assert 10 ** distribution_rows(model, pack_states(model, states), None) == pytest.approx(
        expected
    )
    # More steps than one batch of the contract holds.
    rows, words = np.random.default_rng(1).integers(size, size=(2, 150))
    before = [states[row] for row in rows]
    logprobs, after = step_rows(model, pack_states(model, before), words, True)
    assert 10**logprobs == pytest.approx(expected[rows, words])
    singly = [model.step(state, word)[1] for state, word in zip(before, words, strict=True)]
    assert (after == pack_states(model, singly)).all()


def test_predicting_and_sampling(case):
    scorer, vocabulary, expected = case
    start, first = np.array([BOS], np.uint32), expected[BOS + 1]
    best = [vocabulary[word] for word in np.argsort(-first) if word > BOS]
    assert [word for word, _ in scorer.predict(start, vocabulary, 3, "")] == best[:3]
    options = {"seed": 0, "temperature": 1, "top_k": 0, "top_p": 1, "with_unknown": True}
    sampler = Sampler(scorer, vocabulary, **options)
    drawn = Counter([*sampler.complete(start, 1), "</s>"][0] for _ in range(10_000))
    assert [drawn[word] / 10_000 for word in vocabulary] == pytest.approx(first, abs=0.02)


def test_the_kenlm_layer_starts_again_at_a_literal_start(case):
    scorer, vocabulary, _ = case
    model, layer = frontend(scorer, vocabulary), KenlmFrontend.__new__(KenlmFrontend)
    layer._share(model, None)
    assert layer.score("a <s> b") == pytest.approx(
        model.score("a", eos=False) - 99 + model.score("b")
    )


@pytest.mark.parametrize("alpha", [0.4, 1])
def test_a_mixture_sums_to_one_only_if_its_components_do(alpha):
    proper = scorer_of(train(TEXT, 2, "witten-bell"))
    stupid = scorer_of(train(TEXT, 2, "stupid-backoff", alpha=alpha))
    assert mixture((0.5, proper), (0.5, proper)).sums_to_one
    assert not mixture((0.5, proper), (0.5, mixture((1, stupid)))).sums_to_one
