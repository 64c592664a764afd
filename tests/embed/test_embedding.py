"""Batched steps, the C API, and the layers for other decoders."""

import copy
import importlib
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm as layer
from tests.c_api import BAD_ID, BOS, EOS, CModel, compiled_examples
from tests.corpora import train


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney", "mixture"])
def test_batched_steps_equal_single_ones(smoothing, storage, corpus):
    model = train(corpus, 4, smoothing.replace("mixture", "witten-bell"), storage)
    model = ng.mix([model, train(corpus, 2)]) if smoothing == "mixture" else model
    rng = np.random.default_rng(0)
    states, packed = [model.start()] * 150, model.start()
    for _ in range(5):
        words = rng.integers(8, size=150)
        logprobs, packed = model.step_batch(packed, words)
        expected, states = zip(*map(model.step, states, words), strict=True)
        assert (tuple(logprobs), tuple(model.unpack_states(packed))) == (expected, states)
        assert (model.pack_states(states) == packed).all()
    assert (model.step_batch(list(packed), words)[1] == model.step_batch(packed, words)[1]).all()
    everything = model.score_candidates(model.start(), range(len(model.vocabulary)))
    assert everything == pytest.approx(model.distribution("<s>"))


def test_bad_batches(corpus):
    model, other = train(corpus), train(["a"])
    rows = model.pack_states([model.start()] * 2)
    for call in (
        lambda: model.step_batch(rows, [3, -1]),
        lambda: model.step_batch(rows, [3, 10**6]),
        lambda: model.step_batch(rows, [3, 3, 3]),
        lambda: model.step_batch(rows[:, :2], [3, 3]),
        lambda: other.step_batch(rows, [3, 3]),
        lambda: other.score_candidates(model.start(), [3]),
    ):
        with pytest.raises(ng.OptionError):
            call()
    assert model.score_candidates(model.start(), []).shape == (0,)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return compiled_examples(tmp_path_factory.mktemp("c_api"))


@pytest.mark.parametrize("normalize", [None, "upper"])
def test_the_c_api(compiled, normalize, storage, corpus, held_out):
    in_c, in_cython = compiled
    model = train(corpus, 4, "kneser-ney", storage, normalize=normalize)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(in_c, [model] * len(held_out), held_out))
    assert found == pytest.approx(model.score_batch(held_out))
    assert (in_cython(model, 5), in_cython(model, 10**6)) == (model.logprob(5), -1)
    with pytest.raises(TypeError, match="ngram_fast model"):
        in_c("model.ngf", "w1")


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney", "mixture"])
def test_the_c_api_scores_many_sentences_as_it_steps(
    compiled, smoothing, storage, corpus, held_out
):
    model = train(corpus, 4, smoothing.replace("mixture", "witten-bell"), storage)
    model = ng.mix([model, train(corpus, 2)]) if smoothing == "mixture" else model
    with CModel(model) as handle:
        ids, expected = [], []
        for sentence in held_out:
            ids += BOS, *map(handle.word_id, sentence.split()), EOS
            expected += (0, 0, False), *model.token_scores(sentence)
        logprobs, lengths, _ = zip(*expected, strict=True)
        assert handle.score(ids) == (0, pytest.approx(logprobs), list(lengths))
        assert handle.scores(held_out[0]) == pytest.approx(logprobs[1 : ids.index(EOS) + 1])
        after_the_end = handle.score([3, EOS, 4])[1][-1]
        assert after_the_end == pytest.approx(model.logprob(4, [3, EOS]))
        assert (handle.score([])[0], handle.score([BOS, 10**6])[0]) == (0, BAD_ID)
    assert handle.score([BOS])[0] == BAD_ID
    assert compiled[0](model, text := " ".join(held_out)) == pytest.approx(model.score(text))


def test_words_of_every_length_have_one_id_by_every_way_in():
    words = [letter * n + "z" for letter in "aé" for n in range(20)] + ["a\0", "a\0\0"]
    model = train([words], 1)
    ids = [list(model.vocabulary).index(word) for word in words]
    with CModel(model) as handle:
        assert list(map(handle.word_id, words)) == ids
    for _ in "cold", "cached":
        assert model._ids(" ".join(words)).tolist() == ids
    assert list(map(model.vocabulary.index, words)) == ids


def test_a_result_never_changes_while_any_part_of_it_is_held(corpus, tmp_path):
    model = train(corpus, 3, "kneser-ney", output=tmp_path / "model")
    start, words = model.start(), list(model.vocabulary[3:40])
    expected = [pickle.loads(pickle.dumps(model.step(start, word))) for word in words]
    assert len(set(expected)) == len(words)
    assert [model.step(start, word) for word in words] == expected
    for part in 0, 1:
        assert [model.step(start, word)[part] for word in words] == [e[part] for e in expected]
    assert [hash(model.step(start, word)) for word in words] == list(map(hash, expected))
    compatible, state, after = layer.Model(model.path), layer.State(), layer.State()
    compatible.BeginSentenceWrite(state)
    assert [compatible.BaseScore(state, word, after) for word in words] == [e[0] for e in expected]


def test_the_c_api_reports_damage(compiled, tmp_path):
    train(["a b"], storage="index", output=tmp_path / "model").close()
    data = bytearray((tmp_path / "model").read_bytes())
    data[70] ^= 1
    (tmp_path / "model").write_bytes(data)
    with pytest.raises(RuntimeError, match="code -2"):
        compiled[0](ng.load(tmp_path / "model"), " ".join("abcdefghijklmnopqrstuvwxyz"))


def test_the_kenlm_layer_agrees_with_kenlm(corpus, held_out, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    train(corpus, 4, "kneser-ney", output=tmp_path / "lm.arpa")

    def use(module):
        config = module.Config()
        config.load_method, config.show_progress = module.LoadMethod.LAZY, False
        model = pickle.loads(pickle.dumps(module.Model(str(tmp_path / "lm.arpa"), config)))
        exact = [model.order, model.path, [w in model for w in ("w1", b"w1", "x", "<unk>", "<s>")]]
        numbers = []
        for line in [*held_out[:40], "w1 </s>", ""]:
            numbers += [model.perplexity(line), model.score(line.encode())]
            for bos, eos in (True, True), (False, True), (True, False), (False, False):
                numbers.append(model.score(line, bos=bos, eos=eos))
                numbers += [x for score in model.full_scores(line, bos, eos) for x in score]
            state = module.State()
            (model.BeginSentenceWrite if len(line) % 2 else model.NullContextWrite)(state)
            for word in line.split():
                after, again = module.State(), module.State()
                full = model.BaseFullScore(state, word, after)
                numbers += [model.BaseScore(state, word, again), full.log_prob]
                exact += [full.ngram_length, full.oov, after == state, len({after, again})]
                state = copy.copy(after)
        return exact, list(map(float, numbers))

    (exact, numbers), expected = use(layer), use(kenlm)
    assert exact == expected[0]
    assert numbers == pytest.approx(expected[1], rel=1e-5)


def test_the_kenlm_layer_on_a_model_file(tmp_path, monkeypatch):
    ours = train(
        ["The cat, too", "the cat"], 9, normalize="lower,punctuation", output=tmp_path / "m"
    )
    monkeypatch.setitem(sys.modules, "kenlm", None)
    layer.install()
    model, state = importlib.import_module("kenlm").Model(tmp_path / "m"), layer.State()
    model.BeginSentenceWrite(state)
    total = sum(model.BaseScore(state, word, state) for word in ("THE", "cat,", "</s>"))
    assert total == pytest.approx(ours.score("the cat ,")) == model.score("the cat ,")
    assert ("CAT" in model, "dog" in model) == (True, False)
    assert pickle.loads(pickle.dumps(state)) == copy.deepcopy(state) == state
    with pytest.raises(OSError, match="no file"):
        layer.Model(tmp_path / "missing")


PYCTCDECODE = """
import sys
if sys.argv[1] == "ours":
    import ngram_fast.compat.kenlm
    ngram_fast.compat.kenlm.install()
import kenlm, numpy, pyctcdecode
assert ("ngram_fast" in kenlm.__name__) == (sys.argv[1] == "ours")
data = numpy.load(sys.argv[3])
decoder = pyctcdecode.build_ctcdecoder(data["labels"].tolist(), sys.argv[2], alpha=0.7, beta=0)
for start, stop in zip(data["offsets"][:20], data["offsets"][1:]):
    print(decoder.decode(data["logprobs"][start:stop].astype("f4")))
"""


def test_pyctcdecode_gives_the_same_transcripts(data, tmp_path):
    if not all(map(importlib.util.find_spec, ["kenlm", "pyctcdecode"])):
        pytest.skip("needs kenlm and pyctcdecode")
    ng.train_arpa(data / "decoding/lm-train.txt.gz", tmp_path / "lm.arpa", 3, "kneser-ney")
    files = tmp_path / "lm.arpa", data / "decoding/speech-dev.npz"
    ours, theirs = (
        subprocess.check_output([sys.executable, "-c", PYCTCDECODE, which, *files])
        for which in ("ours", "theirs")
    )
    assert ours == theirs
    assert len(ours.split()) > 200


def test_flashlight_gives_the_same_as_with_kenlm(corpus, tmp_path):
    fl = pytest.importorskip("flashlight.lib.text.decoder")
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    from ngram_fast.compat.flashlight import FlashlightLM

    model = train(corpus, 3, "kneser-ney", output=tmp_path / "lm.arpa")
    words = Dictionary(["|", "_", *model.vocabulary[3:12]])
    frames = np.log(np.random.default_rng(0).dirichlet([0.3] * 11, 30)).astype(np.float32)
    options = fl.LexiconFreeDecoderOptions(20, 11, 25, 1.5, 0, False, fl.CriterionType.CTC)
    found = []
    for lm in FlashlightLM(model, words), KenLM(str(tmp_path / "lm.arpa"), words):
        decoder = fl.LexiconFreeDecoder(options, lm, 0, 1, [])
        found += [decoder.decode(frames.ctypes.data, *frames.shape)[0] for _ in range(2)]
    assert [result.tokens for result in found] == [found[-1].tokens] * 4
    assert [result.score for result in found] == pytest.approx([found[-1].score] * 4)


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney", "mixture"])
def test_distributions_after_states(smoothing, storage, corpus):
    model = train(corpus, 3, smoothing.replace("mixture", "witten-bell"), storage)
    model = ng.mix([model, train(corpus, 2)]) if smoothing == "mixture" else model
    states = [model.start(), model.start(bos=False), model.step(model.start(), "w1")[1]]
    ids = range(len(model.vocabulary))
    expected = np.array([[model.step(state, word)[0] for word in ids] for state in states])
    assert model.distribution_batch(states) == pytest.approx(expected)
    assert model.distribution_batch(model.pack_states(states)) == pytest.approx(expected)
    assert (model.distribution(states[2]) == model.distribution("<s> w1")).all()
    assert model.distribution_batch([]).shape == (0, len(ids))
    with pytest.raises(ng.OptionError, match="another model"):
        model.distribution(train(["a"]).start())


@pytest.mark.parametrize("large", [900, 2**40])
def test_a_tokenizers_integers_mean_the_same_in_every_call(large):
    model = train([[101, 7, large], [101, 7, 2], [0, 1, 7]], 3, "witten-bell")
    state = model.step(model.start(), 101)[1]
    tokens = [7, 0, 1, 2, 3, large, large + 1, "</s>"]
    expected, states = zip(*(model.step(state, token) for token in tokens), strict=True)
    logprobs, rows = model.step_batch(state, tokens)
    assert (tuple(logprobs), tuple(model.unpack_states(rows))) == (expected, states)
    assert tuple(model.score_candidates(state, np.array(tokens[:-1]))) == expected[:-1]
    by_step = [model.step(state, token)[0] for token in range(1000)]
    assert model.distribution(state, size=1000) == pytest.approx(by_step)
    with pytest.raises(ng.InputError, match="padding"):
        model.step_batch(state, [7, -100])
    if large < 1000:
        assert model.distribution_batch([state])[0] == pytest.approx(by_step[: large + 1])
        assert np.flatnonzero(model.token_ids() >= 0).tolist() == [0, 1, 2, 7, 101, large]
    else:
        with pytest.raises(ng.UnsupportedError, match="score_candidates"):
            model.distribution(state)
