"""What programs do with the pyctcdecode layer: install, save, pickle, share and misuse it."""

import copy
import gc
import inspect
import multiprocessing
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ngram_fast as ng
from ngram_fast.compat import kenlm
from ngram_fast.compat import pyctcdecode as layer
from ngram_fast.compat.pyctcdecode import BeamSearchDecoderCTC, LanguageModel, build_ctcdecoder
from tests.recognisers import BLURRED, LABELS, TEXT, frames_for, noisy

FRAMES = frames_for(BLURRED)
BATCH = [noisy("the|cat|ate|a|rat", LABELS, seed) for seed in range(6)]


@pytest.fixture
def real():
    pytest.importorskip("kenlm")
    return pytest.importorskip("pyctcdecode")


@pytest.fixture
def path(tmp_path):
    ng.train([*TEXT, "café"], 3, "witten-bell").to_arpa(tmp_path / "lm.arpa")
    return str(tmp_path / "lm.arpa")


@pytest.fixture
def decoder(path):
    return build_ctcdecoder(LABELS, path, alpha=0.8, beta=0.5)


def results(decoder):
    return decoder.decode_beams_batch(None, BATCH)


AS_TRANSFORMERS_DOES = """
import importlib.metadata, importlib.util, sys
import ngram_fast.compat.pyctcdecode as layer
assert not {"kenlm", "pyctcdecode", "pygtrie"} & set(sys.modules)
sys.path[:] = [folder for folder in sys.path if "site-packages" not in folder]
layer.install()
assert importlib.util.find_spec("pyctcdecode") and importlib.util.find_spec("kenlm")
assert importlib.metadata.version("pyctcdecode") == "0.5.0"
import pyctcdecode.decoder
from pyctcdecode.alphabet import BLANK_TOKEN_PTN, UNK_TOKEN, UNK_TOKEN_PTN
from pyctcdecode.constants import DEFAULT_BEAM_WIDTH
from pyctcdecode.language_model import LanguageModel
assert pyctcdecode.decoder.BeamSearchDecoderCTC is layer.BeamSearchDecoderCTC
assert LanguageModel is layer.LanguageModel
"""


def test_installing_stands_in_for_both_packages():
    subprocess.run([sys.executable, "-c", AS_TRANSFORMERS_DOES], check=True)


def defaults_of(call):
    return [(name, each.default) for name, each in inspect.signature(call).parameters.items()]


def test_names_arguments_and_constants_are_those_of_pyctcdecode(real):
    assert defaults_of(layer.build_ctcdecoder) == defaults_of(real.build_ctcdecoder)
    for name in "Alphabet", "BeamSearchDecoderCTC", "LanguageModel":
        ours, theirs = getattr(layer, name), getattr(real, name)
        assert defaults_of(ours) == defaults_of(theirs)
        for member in (member for member in vars(theirs) if not member.startswith("_")):
            assert hasattr(ours, member)
            if callable(call := getattr(theirs, member)):
                assert defaults_of(getattr(ours, member)) == defaults_of(call)
    for name in filter(str.isupper, vars(real.constants)):
        assert getattr(layer.constants, name) == pytest.approx(getattr(real.constants, name))


@pytest.mark.parametrize(
    "labels",
    [
        ["_", "|", "a"],
        ["_", "|", " ", "<PAD>", "[unk]"],
        ["", "_", "<unk>x"],
        ["▁", "▁a", "|", "_", "<unk>"],
        ["##a", "b", "[UNK]", "[SEP]", "▁", ""],
    ],
)
def test_labels_are_read_as_pyctcdecode_reads_them(real, labels):
    ours, theirs = (package.Alphabet.build_alphabet(labels) for package in (layer, real))
    assert ours.dumps() == theirs.dumps()


def test_weights_and_models_may_be_changed_between_calls(decoder):
    assert decoder.decode(FRAMES) == "the cat sat"
    decoder.reset_params(alpha=0, unk_score_offset=np.float32(0))
    assert decoder.decode(FRAMES) == "the eat sat"
    decoder.model_container[decoder._model_key].alpha = 1.0
    assert decoder.decode(FRAMES) == "the cat sat"
    decoder.model_container[decoder._model_key] = None
    assert decoder.decode(FRAMES) == "the eat sat"


def test_a_language_model_lasts_as_long_as_its_decoder(path):
    decoder = build_ctcdecoder(LABELS, path)
    key, other = decoder._model_key, copy.deepcopy(decoder)
    del decoder
    gc.collect()
    assert key not in BeamSearchDecoderCTC.model_container
    assert other.decode(FRAMES) == "the cat sat"
    other.cleanup()
    with pytest.raises(ng.UnsupportedError, match="cleaned up"):
        other.decode(FRAMES)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_pools(decoder, method):
    expected = [decoder.decode(logits) for logits in BATCH]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert decoder.decode_batch(pool, iter(BATCH)) == expected
        assert decoder.decode_beams_batch(pool, BATCH) == results(decoder)
        assert pool.map(decoder.decode, BATCH) == expected


def test_a_pickle_names_its_model_and_notices_another(path):
    decoder = build_ctcdecoder(LABELS, path, ["the", "cat"], beta=3.0)
    expected, pickled = results(decoder), pickle.dumps(decoder)
    assert len(pickled) < 1000
    del decoder
    gc.collect()
    assert results(pickle.loads(pickled)) == expected
    gc.collect()
    ng.train(["the"], 2, "witten-bell").to_arpa(path)
    restored = pickle.loads(pickled)
    with pytest.raises(ng.ModelFileError, match="another model"):
        restored.decode(FRAMES)


@pytest.mark.parametrize("name", ["lm.ngf", "lm.arpa.gz", None])
def test_a_saved_decoder_loads_and_saves_again(path, tmp_path, name):
    if name:
        ng.load(path).save(tmp_path / name)
    decoder = build_ctcdecoder(LABELS, name and tmp_path / name, ["café", "cat"], 1, 2, -3, False)
    (folder := tmp_path / "saved").mkdir()
    (folder / "vocab.json").touch()
    decoder.save_to_dir(folder)
    loaded = BeamSearchDecoderCTC.load_from_dir(folder)
    loaded.save_to_dir(folder)
    decoder.save_to_dir(folder)
    assert (
        results(loaded) == results(BeamSearchDecoderCTC.load_from_dir(folder)) == results(decoder)
    )


def test_both_packages_save_the_same_files(real, path, tmp_path):
    saved = []
    for package in layer, real:
        (folder := tmp_path / package.__name__).mkdir()
        package.build_ctcdecoder(LABELS, path, alpha=0.8).save_to_dir(str(folder))
        saved.append({file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")})
    assert saved[0] == saved[1]
    assert len(saved[0]) == 4


def test_a_model_of_the_real_kenlm_module_is_loaded_again(real, path):
    theirs = real.language_model.kenlm.Model(path)
    assert LanguageModel(theirs)._kenlm_model.score("cat") == pytest.approx(theirs.score("cat"))


def test_loading_from_the_hubs_cache(decoder, tmp_path):
    pytest.importorskip("huggingface_hub")
    repository = tmp_path / "cache/models--someone--speech"
    decoder.save_to_dir(repository / "snapshots" / ("a" * 40))
    loaded = BeamSearchDecoderCTC.load_from_hf_hub(
        "someone/speech", tmp_path / "cache", revision="a" * 40, local_files_only=True
    )
    assert results(loaded) == results(decoder)


def test_saving_never_removes_another_model(decoder, path, tmp_path):
    decoder.save_to_dir(tmp_path / "saved")
    ng.load(path).save(tmp_path / "lm.ngf")
    for other in build_ctcdecoder(["a"], tmp_path / "lm.ngf"), build_ctcdecoder(["a"]):
        with pytest.raises(ng.OptionError, match="remove"):
            other.save_to_dir(tmp_path / "saved")
    assert results(BeamSearchDecoderCTC.load_from_dir(tmp_path / "saved")) == results(decoder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("alphabet.json", None, "has no alphabet.json"),
        ("alphabet.json", b"{", "alphabet.json: Expecting"),
        ("alphabet.json", b"[]", "alphabet.json: .*keys"),
        ("language_model/attrs.json", b'{"alpha": 1}', "attrs.json: .*keys"),
        ("language_model/unigrams.txt", b"caf\xe9\n", "unigram_encoding"),
        ("language_model/lm.arpa", None, "one model"),
    ],
)
def test_a_damaged_folder(decoder, tmp_path, name, content, message):
    decoder.save_to_dir(tmp_path / "saved")
    file = Path(tmp_path, "saved", name)
    file.unlink()
    if content:
        file.write_bytes(content)
    with pytest.raises(ng.InputError, match=message):
        BeamSearchDecoderCTC.load_from_dir(tmp_path / "saved")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"logits": FRAMES[:, 1:]}, "11 labels"),
        ({"logits": FRAMES[None]}, "decode_batch"),
        ({"logits": FRAMES * np.nan}, "frame 0"),
        ({"logits": FRAMES - np.inf}, "frame 0"),
        ({"beam_width": 0}, "beam_width"),
        ({"beam_prune_logp": 10}, "beam_prune_logp"),
        ({"token_min_logp": np.nan}, "token_min_logp"),
        ({"hotwords": "cat"}, "hotwords must be a list"),
        ({"hotwords": [1]}, "strings"),
        ({"hotword_weight": np.inf}, "hotword_weight"),
        ({"lm_start_state": "the"}, "lm_start_state"),
    ],
)
def test_bad_arguments(decoder, arguments, message):
    with pytest.raises(ValueError, match=message):
        decoder.decode(**{"logits": FRAMES} | arguments)


def test_bad_labels_weights_and_states(decoder, tmp_path):
    for labels, message in (["a", "a"], "once"), (["▁a", " "], "space"), ([], "strings"):
        with pytest.raises(ValueError, match=message):
            build_ctcdecoder(labels)
    with pytest.raises(ValueError, match="alpha must be a number"):
        decoder.reset_params(alpha="1")
    ng.train(["the"], 3, "witten-bell", output=tmp_path / "other")
    foreign = LanguageModel(kenlm.Model(tmp_path / "other")).get_start_state()
    with pytest.raises(ValueError, match="another model"):
        decoder.decode(FRAMES, lm_start_state=foreign)
    decoder.reset_params(beta=np.nan)
    with pytest.raises(ValueError, match="beta must be a number from"):
        decoder.decode(FRAMES)


def test_inputs_of_any_type_or_of_no_frames(decoder):
    probabilities = np.exp(FRAMES)
    for logits in (
        FRAMES.tolist(),
        FRAMES + 50,
        np.asfortranarray(FRAMES),
        probabilities.astype("f2"),
    ):
        assert decoder.decode(logits) == "the cat sat"
    assert decoder.decode(FRAMES[:0]) == ""


def test_labels_in_another_case_get_a_warning(path, caplog):
    build_ctcdecoder([*LABELS, "f"], path)
    assert not caplog.text
    build_ctcdecoder([label.upper() for label in LABELS], path)
    assert "same case" in caplog.text
