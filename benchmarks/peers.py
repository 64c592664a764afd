"""The loops and checks that several benchmarks run on KenLM's models and on ours."""

import pytest


def kenlm_model(path, load_method="READ"):
    """`READ` is KenLM's quickest way to score: a private copy in huge pages."""
    kenlm = pytest.importorskip("kenlm")
    config = kenlm.Config()
    config.load_method = getattr(kenlm.LoadMethod, load_method)
    return kenlm.Model(str(path), config)


def one_by_one(model, sentences):
    return [model.score(sentence) for sentence in sentences]


def steps(model, split):
    for words in split:
        state = model.start()
        for word in words:
            _, state = model.step(state, word)


def base_scores(module, model, split):
    state, after = module.State(), module.State()
    for words in split:
        model.BeginSentenceWrite(state)
        for word in words:
            _ = model.BaseScore(state, word, after)
            state, after = after, state


def require_same_scores(ours, peer, sentences, peer_sentences=None):
    """KenLM sums a sentence in float32, so a long one's total has only five sure digits."""
    expected = one_by_one(peer, peer_sentences or sentences)
    assert one_by_one(ours, sentences) == pytest.approx(expected, rel=5e-5, abs=1e-4)
