"""Threads, processes, pickles and lifetimes."""

import gc
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import ngram_fast as ng
from tests.corpora import train


def test_threads_share_a_model(storage, corpus, held_out):
    def work(model, seed):
        return (
            [model.score(sentence) for sentence in held_out],
            model.score_batch(held_out * 6, threads=seed % 3 + 1).tolist(),
            model.sample(40, seed=seed, temperature=1 + seed % 2),
        )

    shared, alone = (train(corpus, 3, "kneser-ney", storage) for _ in range(2))
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(work, [shared] * 12, range(12)))
    assert found == [work(alone, seed) for seed in range(12)]
    assert found[1][1] == found[0][0] * 6


def test_a_saved_model_pickles_by_path(corpus, held_out, tmp_path):
    model = train(corpus, output=tmp_path / "model")
    pickled = pickle.dumps(model)
    assert len(pickled) < 500
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(model.perplexity, held_out).result() == model.perplexity(held_out)
        assert pool.submit(model.score, held_out[0]).result() == model.score(held_out[0])
    train(["other text"], output=tmp_path / "model")
    with pytest.raises(ng.ModelFileError, match="another model"):
        pickle.loads(pickled)


def test_an_unsaved_model_pickles_its_bytes(corpus, held_out):
    model = train(corpus)
    assert pickle.loads(pickle.dumps(model)).perplexity(held_out) == model.perplexity(held_out)


@pytest.mark.parametrize("order", [1, 3, 9])
@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_states_are_values(smoothing, order, storage, corpus):
    model = train(corpus, order, smoothing, storage)

    def after(words):
        state = model.start()
        for word in words.split():
            state = model.step(state, word)[1]
        return state

    tail = " ".join(corpus[:3])
    state = after(f"w1 {tail}")
    restored = pickle.loads(pickle.dumps(state))
    assert len({state, restored, after(f"w2 w3 {tail}")}) == 1
    assert model.step(restored, "w1") == model.step(state, "w1")
    assert (after("w1") != after("w2")) == (order > 1)


def test_a_state_belongs_to_its_model():
    with pytest.raises(ng.OptionError, match="another model"):
        train(["a b"]).step(train(["a c"]).start(), "a")


def test_parts_outlive_a_closed_model(storage, tmp_path):
    with train(["a b"], 2, "mle", storage, tmp_path / "model") as model:
        vocabulary, sentences, state = model.vocabulary, model.sample_tokens(), model.start()
    for call in model.sample, model.start, model.info, lambda: model.step(state, "a"):
        with pytest.raises(ng.UnsupportedError, match="closed"):
            call()
    with pytest.raises(ng.UnsupportedError, match="closed"):
        model.score("a")
    model = None
    gc.collect()
    assert (vocabulary[3:], next(sentences)) == (["a", "b"], ["a", "b"])
