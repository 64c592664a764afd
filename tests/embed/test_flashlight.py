"""Our models in flashlight's decoders, against its own KenLM."""

import gc
import weakref

import numpy as np
import pytest

from tests.corpora import train

fl = pytest.importorskip("flashlight.lib.text.decoder")
dictionary = pytest.importorskip("flashlight.lib.text.dictionary")
kenlm = pytest.importorskip("flashlight.lib.text.decoder.kenlm")
FlashlightLM = pytest.importorskip("ngram_fast.compat.flashlight").FlashlightLM

TOKENS = ["-", "|", *"acehrst"]
TEXT = ["the cat sat", "the cat ate the rat", "a cat sat", "the hat"]
FRAMES = np.log(np.random.default_rng(0).dirichlet([0.3] * len(TOKENS), 60)).astype(np.float32)


def lexicon_decoder(lexicon, lm):
    """Put a decoder together with the words numbered as torchaudio numbers them."""
    words, trie = dictionary.create_word_dict(lexicon), fl.Trie(len(TOKENS), 1)
    for word, spellings in lexicon.items():
        score = lm.score(lm.start(False), words.get_index(word))[1]
        for spelling in spellings:
            trie.insert(list(map(TOKENS.index, spelling)), words.get_index(word), score)
    trie.smear(fl.SmearingMode.MAX)
    options = fl.LexiconDecoderOptions(50, 9, 50, 1.5, 0, -np.inf, 0, False, fl.CriterionType.CTC)
    return fl.LexiconDecoder(options, trie, lm, 1, 0, words.get_index("<unk>"), [], False)


def best(decoder):
    found = decoder.decode(FRAMES.ctypes.data, *FRAMES.shape)[0]
    return found.words, pytest.approx(found.score)


@pytest.fixture
def lexicon_file(tmp_path):
    words = sorted(set(" ".join(TEXT).split()))
    (tmp_path / "lexicon.txt").write_text("".join(f"{x}\t{' '.join(x)} |\n" for x in words))
    return tmp_path / "lexicon.txt"


def test_a_lexicon_is_numbered_as_flashlight_numbers_it(lexicon_file, tmp_path):
    model = train(TEXT, 3, "witten-bell", output=tmp_path / "lm.arpa")
    lexicon = dictionary.load_words(str(lexicon_file))
    peer = kenlm.KenLM(str(tmp_path / "lm.arpa"), dictionary.create_word_dict(lexicon))
    expected = best(lexicon_decoder(lexicon, peer))
    assert max(expected[0]) >= 0
    for words in lexicon_file, str(lexicon_file), lexicon, dictionary.create_word_dict(lexicon):
        assert best(lexicon_decoder(lexicon, FlashlightLM(model, words))) == expected


def test_the_model_lives_as_long_as_its_decoder(lexicon_file):
    lm = FlashlightLM(train(TEXT, 3, "witten-bell"), lexicon_file)
    decoder = lexicon_decoder(dictionary.load_words(str(lexicon_file)), lm)
    expected, alive = best(decoder), weakref.ref(lm)
    del lm
    gc.collect()
    assert best(decoder) == expected
    del decoder
    gc.collect()
    assert alive() is None
