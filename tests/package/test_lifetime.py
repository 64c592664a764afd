"""Whatever is closed, kept, swapped or forged, a call works or raises.

A stray read shows reliably only under `make sanitize`.
"""

import gc
import os
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import _ngram_core
import ngram_fast as ng
from _ngram_core.store.container import Written
from ngram_fast.compat import kenlm as layer
from ngram_fast.decode import CTCDecoder
from tests.c_api import BAD_ID, FAILED, CModel
from tests.corpora import train
from tests.specimens import ASKED, FRAMES, LABELS, QUERIES, READINGS, TEXT, put, specimen

pytestmark = pytest.mark.usefixtures("watchdog")


@pytest.fixture(params=["kneser-ney", "add-one", "mixture"])
def path(request, storage, tmp_path):
    """A mapped file: once it is let go of, any read of it is a crash."""
    return put(tmp_path / "model", specimen(request.param, storage))


@pytest.fixture
def restless():
    """Switch threads as often as can be."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


class Meddler:
    """An id that does something first."""

    def __init__(self, action, number=3):
        self.action, self.number = action, number

    def __index__(self):
        self.action()
        return self.number


def test_the_core_is_the_build_that_was_asked_for():
    assert ("checked" in _ngram_core.__file__.split(os.sep)[-4:]) == (
        os.environ.get("NGRAM_FAST_CHECKS") == "1"
    )


def test_a_closed_model_raises(path, tmp_path):
    model = ng.load(path)
    state, rows = model.start(), model.pack_states([model.start()])
    model.close()
    model.close()
    for call in (
        *(lambda read=read: read(model, tmp_path) for n, read in READINGS.items() if n != "kenlm"),
        lambda: model.step(state, 3),
        lambda: model.step_batch(rows, [3]),
        lambda: model.unpack_states(rows),
        lambda: model.logprob("w1"),
        lambda: model.token_scores("w1"),
        lambda: model.perplexity(ASKED),
        lambda: list(model.score_stream(ASKED)),
        lambda: model.save(tmp_path / "copy"),
        lambda: ng.correct(model, "w1"),
        model.verify,
    ):
        with pytest.raises(ng.UnsupportedError, match="closed"):
            call()


def test_closing_while_other_threads_score(path, restless):
    reads = [QUERIES[name] for name in ("score", "predict", "sample", "C API", "step_batch")]
    expected = [read(ng.load(path), None) for read in reads]

    def until_closed(model, started, read, answer):
        started.wait()
        try:
            while True:
                assert read(model, None) == answer
        except ng.UnsupportedError as error:
            return str(error)

    with ThreadPoolExecutor(len(reads)) as pool:
        for delay in range(4):
            model, started = ng.load(path), threading.Barrier(len(reads) + 1)
            jobs = zip(reads, expected, strict=True)
            running = [pool.submit(until_closed, model, started, *job) for job in jobs]
            started.wait()
            model.score_batch(ASKED * delay**3)
            model.close()
            assert {future.result() for future in running} == {"the model is closed"}


def test_what_came_from_a_model_outlives_it(path):
    def parts(model):
        decoder, opened = CTCDecoder(LABELS, model), CModel(model)
        stream, words = decoder.stream().feed(FRAMES[:4]), iter(model.vocabulary)
        sentences, state = model.sample_tokens(3, seed=0), model.start()
        arrays = model.distribution("w1"), *model.step_batch(state, [3, 4])

        def use():
            with opened:
                return (
                    (decoder.decode(FRAMES), stream.feed(FRAMES[4:]).text(), list(words)),
                    (list(sentences), hash(state), opened.scores(ASKED[0])),
                    [array.tolist() for array in arrays],
                )

        return use

    with ng.load(path) as model:
        use = parts(model)
    del model
    gc.collect()
    assert use() == parts(ng.load(path))()


def test_a_call_that_closes_its_own_model(path):
    def closing(model, items):
        yield items[0]
        model.close()
        yield from items[1:]

    calls = (
        lambda model, word, _: model.score([4, word, 5]),
        lambda model, word, _: model.token_scores([word, word]),
        lambda model, word, _: model.step(model.start(), word),
        lambda model, word, _: model.logprob(word, [4]),
        lambda model, word, _: model.logprob(4, [word]),
        lambda model, word, _: model.predict([word]),
        lambda model, word, _: model.vocabulary[word],
        lambda model, word, _: model.score_batch([[word], [4]] * 600).tolist(),
        lambda model, _, wrap: model.score(wrap(model, ["w1", "w2"])),
        lambda model, _, wrap: model.perplexity(wrap(model, TEXT)),
        lambda model, _, wrap: model.sample(1, wrap(model, ["w1", "w2"]), seed=0),
    )
    answered = 0
    for call in calls:
        expected, model = call(ng.load(path), 3, lambda _, items: items), ng.load(path)
        with suppress(ng.UnsupportedError):
            assert call(model, Meddler(model.close), closing) == expected
            answered += 1
    assert answered >= 4


def test_a_call_inside_a_call(path):
    model = ng.load(path)
    word = Meddler(lambda: model.score(" ".join(TEXT)))
    assert model.score(["w1", word, "w2"]) == model.score(["w1", 3, "w2"])
    sentence = ["w1", Meddler(lambda: sentence.clear()), *["w2"] * 100]
    assert model.score(sentence) == model.score(["w1", 3])
    batch = [[Meddler(lambda: batch.clear())], *["w1"] * 3000]
    with pytest.raises(RuntimeError, match="changed size"):
        model.score_batch(batch, threads=1)


def test_initialising_again(path, tmp_path):
    other = train(["a"], 9, output=tmp_path / "other")
    model, wrapped = ng.load(path), layer.Model(path)
    words, scores = list(model.vocabulary), (model.score(ASKED[0]), wrapped.score(ASKED[0]))
    with pytest.raises(ng.UnsupportedError, match="again"):
        model.__init__(Written(other._parts().container, None))
    with pytest.raises(ng.UnsupportedError, match="again"):
        wrapped.__init__(other.path)
    with suppress(TypeError):
        model.vocabulary.__init__(10**9, 4, bytes, "")
    assert (model.score(ASKED[0]), wrapped.score(ASKED[0])) == scores
    assert (list(model.vocabulary), wrapped.path) == (words, bytes(path))


def test_objects_that_were_never_initialised():
    model, wrapped, state = (kind.__new__(kind) for kind in (ng.Model, layer.Model, ng.State))
    for call in (
        lambda: model.score("a"),
        lambda: model.step(state, 0),
        lambda: CModel(model),
        lambda: wrapped.BeginSentenceWrite(layer.State()),
        lambda: "a" in wrapped,
    ):
        with pytest.raises(ng.UnsupportedError):
            call()
    assert state == pickle.loads(pickle.dumps(state)) == ng.State.__new__(ng.State)
    with pytest.raises(ng.OptionError, match="another model"):
        train(["a"]).step(state, "a")


def test_ids_out_of_range(path):
    model, wrapped = ng.load(path), layer.Model(path)
    size, state = len(model.vocabulary), model.start()
    for word in size, -size - 1, 2**31, 2**32 + 3, -(2**63), 2**63 + 3, 2**64 + 3:
        for call in (
            lambda word: model.step(state, word),
            lambda word: model.score([word]),
            lambda word: model.logprob(3, [word]),
            lambda word: model.distribution([word]),
            lambda word: model.sample(1, [word]),
            lambda word: wrapped.BaseScore(layer.State(), word, layer.State()),
        ):
            with pytest.raises(ng.OptionError, match="no word has id"):
                call(word)
        with pytest.raises((ng.OptionError, TypeError)):
            model.step_batch(state, [word])
        with pytest.raises(IndexError):
            model.vocabulary[word]
    with CModel(model) as opened:
        empty = bytes(opened.handle.state_size)
        assert [opened.step(empty, word)[0] for word in (size, 2**32 - 1)] == [BAD_ID] * 2


def test_a_closed_handle_of_the_c_api(path):
    with CModel(ng.load(path)) as opened, opened:
        empty = bytes(opened.handle.state_size)
    assert (opened.word_id("w1"), opened.step(empty, 3)[0]) == (FAILED, BAD_ID)


def test_forged_states(path):
    """They may score anything, but the model must come to no harm."""
    model, wrapped, rng = ng.load(path), layer.Model(path), np.random.default_rng(0)
    expected = model.score_batch(TEXT).tolist()
    rows = model.step_batch(model.start(), rng.integers(20, size=200))[1]
    halves = rows.view(np.uint32)[:, 2:]
    forged = rng.choice([0, 1, 2, 3, 200, 2**31 - 1, 2**31, 2**32 - 1], halves.shape)
    np.copyto(halves, forged, "unsafe", rng.random(halves.shape) < 0.5)
    # From </s> on, since the layer has a score of its own for <s>.
    words = rng.integers(2, len(model.vocabulary), size=len(rows))
    crooked = np.frombuffer(b"\0" + rows.tobytes(), np.uint64, offset=1).reshape(rows.shape)
    logprobs, after = model.step_batch(crooked, words)
    assert model.step_batch(after, words)[1].shape == rows.shape
    found, mutable = [], layer.State()
    with CModel(model) as opened:
        for row, state, word in zip(rows, model.unpack_states(rows), words.tolist(), strict=True):
            mutable.__setstate__((int(row[0]), row[1:].tobytes()))
            found.append(model.step(pickle.loads(pickle.dumps(state)), word)[0])
            found.append(wrapped.BaseScore(mutable, word, layer.State()))
            assert not wrapped.BaseFullScore(mutable, "<s>", layer.State()).oov
            found.append(opened.step(row[1:].tobytes(), word)[1])
    np.testing.assert_array_equal(found, logprobs.repeat(3))
    assert model.score_batch(TEXT).tolist() == expected


def test_pickled_states_of_the_wrong_shape(tmp_path):
    model = train(TEXT, output=tmp_path / "model")
    wrapped, mutable = layer.Model(model.path), layer.State()
    restore, (owner, data, _) = model.start().__reduce__()
    for wrong in data[:-1], data[:8], data * 9:
        mutable.__setstate__((owner, wrong))
        assert len({restore(owner, wrong), model.start(), mutable}) == 3
        with pytest.raises(ng.OptionError, match="another model"):
            model.step(restore(owner, wrong), 3)
        with pytest.raises(ng.OptionError, match="another model"):
            wrapped.BaseScore(mutable, "w1", layer.State())
    for saved in None, (), (owner,), (owner, None), (owner, "text"):
        with pytest.raises((TypeError, ValueError)):
            mutable.__setstate__(saved)


def test_kenlm_states_that_change_during_a_step(storage, tmp_path):
    long, short = (
        layer.Model(train(TEXT, n, storage=storage, output=tmp_path / str(n)).path) for n in (9, 2)
    )
    state, after, expected = layer.State(), layer.State(), layer.State()
    logprob = long.BaseScore(state, 3, expected)
    assert long.BaseScore(state, Meddler(lambda: short.NullContextWrite(after)), after) == logprob
    assert after == expected
    for target in after, state:
        long.NullContextWrite(state)
        with pytest.raises(ng.OptionError, match="another model"):
            long.BaseScore(state, Meddler(lambda: short.NullContextWrite(state)), target)


def test_a_kenlm_subclass_may_have_its_own_start(path):
    class Subclass(layer.Model):
        def start(self):
            raise AssertionError

    states = layer.State(), layer.State()
    Subclass(path).BeginSentenceWrite(states[0])
    layer.Model(path).BeginSentenceWrite(states[1])
    assert states[0] == states[1] != layer.State()


@pytest.mark.parametrize("mmap", [True, False])
def test_cycles_are_collected(path, mmap):
    class Holder:
        def __del__(self):
            last_words.append((self.model.score(ASKED[0]), next(self.sentences)))

    holder, last_words = Holder(), []
    model = holder.model = ng.load(path, mmap=mmap)
    expected = model.score(ASKED[0]), next(model.sample_tokens(seed=0))
    model.holder, holder.sentences = holder, model.sample_tokens(seed=0)
    holder.parts = CTCDecoder(LABELS, model).stream(), iter(model.vocabulary)
    mapping = weakref.ref(model._parts().container.data.obj)
    del holder, model
    # The core's hold on a buffer is hidden from the collector, so it takes more than one round.
    for _ in range(3):
        gc.collect()
    assert (last_words, mapping()) == ([expected], None)


def test_closing_lets_go_of_the_file(path):
    model = ng.load(path)
    for name in "score", "predict", "sample", "step_batch", "C API":
        QUERIES[name](model, None)
    mapping = weakref.ref(model._parts().container.data.obj)
    model.close()
    assert mapping() is None
