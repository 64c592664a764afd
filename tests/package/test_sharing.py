"""Threads, processes, pickles and lifetimes."""

import gc
import multiprocessing
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder
from tests.corpora import train
from tests.specimens import FRAMES, LABELS, QUERIES, put, specimen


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


def replace_the_model(path):
    train(["other text"], output=path)


@pytest.mark.usefixtures("watchdog")
@pytest.mark.parametrize("befall", [replace_the_model, Path.unlink])
def test_a_pool_gets_the_bytes_once_the_file_is_gone(befall, corpus, held_out, tmp_path):
    saved = train(corpus, output=(path := tmp_path / "model"))
    models = saved, ng.load(path, mmap=False), layer.Model(path)
    befall(path)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for model in models:
            assert pool.map(model.score, held_out) == list(map(saved.score, held_out))


@pytest.mark.usefixtures("watchdog")
@pytest.mark.parametrize("befall", [replace_the_model, Path.unlink])
def test_a_pool_reports_a_file_that_goes_while_tasks_wait(befall, corpus, tmp_path):
    class OnTheWay:
        """It is pickled after the model, and before the task is sent."""

        def __reduce__(self):
            befall(tmp_path / "model")
            return str, ("w1",)

    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for load in ng.load, layer.Model:
            train(corpus, output=tmp_path / "model")
            with pytest.raises(ng.ModelFileError, match="changed after the model was sent"):
                pool.apply(load(tmp_path / "model").score, [OnTheWay()])


def test_a_private_copy_unpickles_as_one(corpus, held_out, tmp_path):
    expected = train(corpus, output=(path := tmp_path / "model")).score(held_out[0])
    models = ng.load(path, mmap=False), layer.Model(path, layer.Config(layer.LoadMethod.READ))
    copies = pickle.loads(pickle.dumps(models))
    with open(path, "r+b") as file:
        file.write(b"\xff" * path.stat().st_size)
    assert [copy.score(held_out[0]) for copy in copies] == [expected] * 2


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


def work(model, sentences):
    return (
        model.score_batch(sentences * 12, threads=2).tolist(),
        model.perplexity(sentences, threads=2),
        model.sample(5, seed=1),
        CTCDecoder(LABELS, model).decode_batch([FRAMES] * 3, threads=2),
    )


def answer(models, sentences, results):
    results.put([work(model, sentences) for model in models])


@pytest.mark.usefixtures("watchdog")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes_agree_after_threads_were_used(method, corpus, held_out, tmp_path):
    """A forked child inherits the models with their caches; a spawned one unpickles them."""
    models = [train(corpus, 3, "kneser-ney", s, tmp_path / s, threads=2) for s in ("both", "trie")]
    models += [train(corpus, 2, storage="index"), ng.mix(models)]
    threads = threading.active_count()
    expected = [work(model, held_out) for model in models]
    assert threading.active_count() == threads
    context = multiprocessing.get_context(method)
    results = context.Queue()
    children = [context.Process(target=answer, args=(models, held_out, results)) for _ in range(3)]
    for child in children:
        child.start()
    assert [results.get(timeout=300) for _ in children] == [expected] * 3
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 3


@pytest.mark.parametrize("kind", ["kneser-ney", "classes"])
def test_many_threads_meet_cold_caches(kind, storage, tmp_path):
    path = put(tmp_path / "model", specimen(kind, storage))
    reads = [QUERIES[name] for name in ("score", "predict", "sample", "C API", "step_batch")] * 3
    expected, started = [read(ng.load(path), None) for read in reads], threading.Barrier(len(reads))

    def together(read, model):
        started.wait()
        return read(model, None)

    with ThreadPoolExecutor(len(reads)) as pool:
        for _ in range(3):
            assert list(pool.map(together, reads, [ng.load(path)] * len(reads))) == expected
