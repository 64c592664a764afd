"""The pyctcdecode layer's results, against that package and against a sum over all paths."""

import math
import random
from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm
from ngram_fast.compat import pyctcdecode as layer
from tests.recognisers import LABELS, TEXT, frames_for, noisy, recordings

OTHER_TEXT = ["a rat ate the hat", "the star sat", "she has a car"]
ALPHABETS = {
    "characters": [*LABELS, "<unk>"],
    "two blanks": ["", "[PAD]", " ", *"acehrst"],
    "pieces": ["<pad>", "▁the", "▁th", "▁c", "▁cat", "▁a", "▁s", "at", "a", "t", "e", "he"],
    "word pieces": ["[PAD]", "the", "th", "c", "a", "r", "##at", "##a", "##t", "##e", "[CLS]"],
}


@pytest.fixture(scope="module")
def real():
    pytest.importorskip("kenlm")
    return pytest.importorskip("pyctcdecode")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, text, order in ("first", TEXT, 3), ("second", OTHER_TEXT, 2):
        ng.train(text, order, "witten-bell").to_arpa(folder / f"{name}.arpa")
    return str(folder / "first.arpa"), str(folder / "second.arpa")


def assert_same_beams(ours, theirs):
    # Beams with equal scores may come in either order.
    ours, theirs = (sorted(beams, key=lambda beam: beam[0]) for beams in (ours, theirs))
    assert [(beam[0], beam[2]) for beam in ours] == [(beam[0], beam[2]) for beam in theirs]
    np.testing.assert_allclose([b[3:] for b in ours], [b[3:] for b in theirs], 1e-5, 1e-4)


def random_logits(seed, columns, length):
    draw = np.random.default_rng(seed)
    logits = draw.normal(0, 3, (length, columns))
    logits[:, 0] += 2
    logits = logits.repeat(draw.integers(1, 3, length), axis=0)
    # Equal frames would give hypotheses equal scores, and either might be pruned.
    return logits + draw.normal(0, 0.3, logits.shape)


def random_weights(draw):
    return {
        "unigrams": draw.choice([None, ["absent"], ["cat", "the", "absent"]]),
        "alpha": draw.uniform(0, 1.5),
        "beta": draw.uniform(-2, 4),
        "unk_score_offset": draw.uniform(-10, 1),
        "lm_score_boundary": draw.random() < 0.7,
    }


def random_options(draw):
    return {
        "beam_width": draw.choice([1, 3, 10, 40]),
        "beam_prune_logp": draw.uniform(-25, -1),
        "token_min_logp": draw.choice([-40, -5, -3, 0]),
        "prune_history": draw.random() < 0.5,
        "hotwords": draw.choice([None, [], ["hat", "ha"], [" the  rat ", "these", "chase"]]),
        "hotword_weight": draw.uniform(-3, 12),
    }


@pytest.mark.parametrize("has_model", [True, False])
@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_beams_are_those_of_pyctcdecode(real, paths, alphabet, has_model):
    labels = ALPHABETS[alphabet]
    for seed in range(25):
        draw, logits = random.Random(seed), random_logits(seed, len(labels), 1 + seed)
        weights, options = random_weights(draw), random_options(draw)
        ours, theirs = (
            package.build_ctcdecoder(labels, paths[0] if has_model else None, **weights)
            for package in (layer, real)
        )
        assert ours._alphabet.dumps() == theirs._alphabet.dumps()
        beams = ours.decode_beams(logits, **options)
        assert_same_beams(beams, theirs.decode_beams(logits, **options))
        assert [beam[-1] for beam in beams] == sorted((beam[-1] for beam in beams), reverse=True)
        del options["prune_history"]
        assert ours.decode(logits, **options) == theirs.decode(logits, **options)


def decoder_of(package, kind, paths):
    module = package.language_model

    class DislikesRats(module.LanguageModel):
        def score(self, prev_state, word, is_last_word=False):
            score, state = super().score(prev_state, word, is_last_word)
            return score - 3 * word.count("r"), state

    first, second = map(module.kenlm.Model, paths)
    plain = module.LanguageModel(first, ["the", "cat", "sat"], 0.8, 1.0, -2.0)
    other = module.LanguageModel(second, None, 0.3, 2.0, -1.0, False)
    subclass = DislikesRats(first, ["the", "rat"], unk_score_offset=-1.0)
    model = {
        "one": plain,
        "three": module.MultiLanguageModel([plain, other, plain]),
        "subclass": subclass,
        "mixed": module.MultiLanguageModel([subclass, other]),
    }[kind]
    return package.BeamSearchDecoderCTC(package.Alphabet.build_alphabet(LABELS), model)


@pytest.mark.parametrize("kind", ["one", "three", "subclass", "mixed"])
def test_each_kind_of_model_goes_on_from_a_state(real, paths, kind):
    decoders = [decoder_of(package, kind, paths) for package in (layer, real)]
    states = None, None
    for seed, text in enumerate(["the", "cat|sat", "a|rat|", "the|star", "has"]):
        logits = noisy(text, LABELS, seed, 2.5).astype(float)
        ours, theirs = (
            decoder.decode_beams(logits, 20, hotwords=["hat"], lm_start_state=state)
            for decoder, state in zip(decoders, states, strict=True)
        )
        assert_same_beams(ours, theirs)
        states = ours[0][1], theirs[0][1]


def test_a_long_input_and_markers_as_words(real, paths):
    ours, theirs = (package.build_ctcdecoder(LABELS, paths[0]) for package in (layer, real))
    long = noisy("the|cat|sat|a|rat|" * 40, LABELS, 0).astype(float)
    marked = frames_for([*"the|", "<s>", *"|cat"]).astype(float)
    even = np.zeros((1, len(LABELS)))
    for logits in long, marked, np.exp(marked) / np.exp(marked).sum(1, keepdims=True), even:
        assert_same_beams(ours.decode_beams(logits, 30), theirs.decode_beams(logits, 30))


def test_real_speech_gives_the_same_beams(real, data, tmp_path):
    labels, items, texts = recordings(data / "decoding/speech-dev.npz")
    ng.train(texts[5:], 3, "witten-bell").to_arpa(path := str(tmp_path / "lm.arpa"))
    ours, theirs = (package.build_ctcdecoder(labels, path) for package in (layer, real))
    for logits in items[:10]:
        assert_same_beams(ours.decode_beams(logits)[:1], theirs.decode_beams(logits)[:1])


def test_an_unpruned_search_sums_over_all_paths(paths):
    labels, model = ["", " ", "a", "t"], kenlm.Model(paths[0])
    probabilities = np.random.default_rng(0).dirichlet([1] * 4, 6)
    # The last frame is a letter, so that no text ends in a space.
    probabilities[-1] = 0, 0, 0.5, 0.5
    expected = defaultdict(float)
    for path in product(*[range(4)] * 5, (2, 3)):
        text = " ".join("".join(labels[column] for column, _ in groupby(path)).split())
        expected[text] += probabilities[range(6), path].prod()
    decoder = layer.build_ctcdecoder(labels, paths[0], ["a"], 0.7, 2.0, -3.0)
    beams = decoder.decode_beams(probabilities, 10**6, -math.inf, -30, False, ["at"], 4.0)
    assert {beam[0]: math.exp(beam[3]) for beam in beams} == pytest.approx(expected, rel=1e-5)
    for text, _, _, acoustic, score in beams:
        words = text.split()
        log10 = model.score(text) - 3 * (len(words) - words.count("a"))
        bonuses = 2 * len(words) + 4 * words.count("at")
        assert score - acoustic == pytest.approx(0.7 * math.log(10) * log10 + bonuses, abs=1e-4)


def test_a_piece_that_ends_in_a_space_ends_its_word():
    labels = ["<pad>", "<unk>", "▁", "▁a", "b"]
    frames = frames_for(["▁a", "b", "<unk>", "b", "▁", "b", "b"], labels)
    text, _, words, _, _ = layer.build_ctcdecoder(labels).decode_beams(frames)[0]
    assert text == "ab ⁇ b bb"
    assert [frames for _, frames in words] == [(0, 3), (4, 5), (6, 7), (10, 13)]


@pytest.mark.parametrize("normalize", [None, "lower"])
def test_a_model_file_brings_its_unigrams_and_its_case(tmp_path, storage, normalize):
    text = TEXT if normalize else [line.upper() for line in TEXT]
    ng.train(text, 3, "witten-bell", normalize=normalize, storage=storage, output=tmp_path / "lm")
    labels = [label.upper() for label in LABELS]
    frames = frames_for([*"THE|", {"C": 0.1, "E": 0.9}, *"AT|SAT"], labels)
    decoder = layer.build_ctcdecoder(labels, tmp_path / "lm")
    assert decoder.decode(frames, beam_width=1) == "THE CAT SAT"


def test_a_model_that_rules_words_out_gives_finite_scores(tmp_path):
    ng.train(TEXT, 2, "mle", output=tmp_path / "lm")
    decoder = layer.build_ctcdecoder(LABELS, tmp_path / "lm", alpha=0)
    text, _, _, acoustic, score = decoder.decode_beams(frames_for("sat|the"))[0]
    assert (text, score) == ("sat the", pytest.approx(acoustic + 3))


def test_hotword_scorers_agree(real):
    phrases = ["the cat", " cats ", "c.t", "then"]
    ours, theirs = (
        package.language_model.HotwordScorer.build_scorer(phrases, 3.0) for package in (layer, real)
    )
    for text in "", "c", "ca", "cats", "c.t cut", "the then the", "them":
        assert ours.score(text) == theirs.score(text)
        assert ours.score_partial_token(text) == theirs.score_partial_token(text)
        assert (text in ours) == (text in theirs)
