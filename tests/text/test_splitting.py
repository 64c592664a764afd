"""Non-ASCII spaces, combining marks and the Unicode version."""

import io
import sys
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from _ngram_core.text import files
from tests.corpora import train
from tests.interfaces import both, call
from tests.reference import words_of

SPACES = [chr(code) for code in range(128, sys.maxunicode + 1) if chr(code).isspace()]
FORMAT_1 = Path(__file__).parents[1] / "data/format1-kneser-ney-both.ngf"
GLUED = (
    "\\data\\\nngram 1=7\n\\1-grams:\n-9 <unk>\n-99 <s>\n-1 </s>\n-2 5\xa0kg\n-3 खाना\n-4 -\n"
    "-5 पीना\n\\end\\\n"
)


def imported(tmp_path, **options):
    (tmp_path / "glued").write_text(GLUED, "utf-8")
    return ng.load(tmp_path / "glued", **options)


@both
@pytest.mark.parametrize("space", SPACES, ids=ascii)
def test_every_space_separates_words(via, space):
    text = f"{space}it weighs{space}5{space}{space}kg {space}here{space}\n".encode()
    model = via.train(text)
    assert model.fingerprint == train(["it weighs 5 kg here"]).fingerprint
    assert via.scores(model, text) == [model.score("it weighs 5 kg here")]
    assert model.count(f"5{space}kg") == 1


def test_no_other_character_separates_words():
    codes = [*range(128, 0xD800), *range(0xE000, 0x11000)]
    words = [f"a{chr(code)}b" for code in codes if not chr(code).isspace()]
    assert sorted(train([" ".join(words)], 1, storage="index").vocabulary[3:]) == sorted(words)


@pytest.mark.parametrize("normalize", [None, "lower"])
@given(st.lists(st.text("ab \t\v\0\xa0\x85\u2028\u3000\x1c語…«、", max_size=150), max_size=4))
def test_strings_and_files_split_as_the_reference_does(normalize, lines):
    lines = ["first", *lines]
    options = {"order": 2, "storage": "index", "normalize": normalize}
    model = train(list(map(words_of, lines)), **options)
    assert train(lines, **options).fingerprint == model.fingerprint
    assert train(io.StringIO("\n".join(lines)), **options).fingerprint == model.fingerprint
    assert list(map(model.score, lines)) == [model.score(words_of(line)) for line in lines]


@pytest.mark.parametrize("normalize", [None, "punctuation"])
def test_subword_texts_keep_their_spaces_as_tokens(normalize):
    """NeMo writes token i as chr(i + 100)."""
    model = train([" ".join(SPACES)], 2, normalize=normalize)
    assert sorted(model.vocabulary[3:]) == SPACES


@pytest.mark.parametrize("normalize", [None, "lower", "punctuation"])
def test_a_token_in_a_list_keeps_its_space(normalize):
    model = train([["5\xa0kg", "a"]], 2, normalize=normalize)
    assert model.count(["5\xa0kg", "a"]) == 1
    assert sorted(model.vocabulary[3:]) == ["5\xa0kg", "a"]


@both
def test_french_punctuation(via):
    model = via.train("«\xa0Oui\u202f!\xa0»".encode(), normalize="punctuation")
    assert sorted(model.vocabulary[3:]) == ["!", "Oui", "«", "»"]


@pytest.mark.parametrize("block_bytes", range(16, 24))
def test_characters_have_one_space_token_wherever_a_block_ends(block_bytes, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    text = "語の\u3000語\xa0\u3000a" * 20
    expected = train([" ".join(text.split())], unit="char").fingerprint
    assert train(io.BytesIO(text.encode()), unit="char").fingerprint == expected


@pytest.mark.parametrize(
    "word",
    ["खाना-पीना", "அம்மா-அப்பா", "ที่-นี่", "\u05db\u05b8-\u05d0", "cafe\u0301-bar", "葛\U000e0100-城"],
)
def test_a_hyphen_after_a_mark_stays_in_its_word(word):
    model = train([f"({word})-"], 2, normalize="punctuation")
    assert sorted(model.vocabulary[3:]) == sorted([word, "(", ")", "-"])


def test_an_import_splits_at_ascii_spaces(tmp_path):
    for model in imported(tmp_path), imported(tmp_path, storage="trie").convert("both"):
        assert model.score("5\xa0kg") == -3
    assert imported(tmp_path, normalize="punctuation").score("खाना-पीना") == -13
    imported(tmp_path, normalize="punctuation", output=tmp_path / "again.arpa")
    assert ng.load(tmp_path / "again.arpa").score("खाना-पीना 5\xa0kg") == -15


@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
def test_format_1_and_what_is_made_from_it_split_at_ascii_spaces():
    old, new = ng.load(FORMAT_1), train(["w1 w2"])
    assert (old.info()["format_version"], new.info()["format_version"]) == (1, 2)
    made = old.convert("index"), old.resmooth("add-one"), old.extend(["w1"])
    combined = ng.merge([new, old]), ng.mix([new, old])
    static = ng.mix([train(["w1 w2"], 3, "witten-bell"), old], static=True)
    for model in old, *made, *combined, static:
        assert model.score("w1\xa0w2") == model.score("never")
        assert model.info()["splitting"] == "ascii"


def test_counts_of_glued_words_stay_within_reach():
    assert train(io.StringIO("5\xa0kg\t3\n"), 1, counts=True).count("5\xa0kg") == 3
    model = train(io.StringIO("\xa0\t3\na\t1\n"), 1, counts=True)
    assert model.score("a\xa0a") == model.score("a a")


def test_the_unicode_version_is_recorded(tmp_path, monkeypatch):
    version, path = unicodedata.unidata_version, tmp_path / "model"
    model = train(["A b"], normalize="lower", output=path)
    assert model.info()["unicode_version"] == version
    assert "unicode_mismatch" not in model.info()
    assert "unicode_version" not in train(["A b"]).info()

    monkeypatch.setattr(unicodedata, "unidata_version", "99.0.0")
    model, later = ng.load(path, normalize="lower"), train(["c"], normalize="lower")
    for each in model, model.convert("index"), ng.merge([model, later]), ng.mix([model, later]):
        assert each.info()["unicode_version"] == version
        assert "99.0.0" in each.info()["unicode_mismatch"]
    shown = "\n".join(call("info", path))
    assert version in shown
    assert "this Python has Unicode 99.0.0" in shown
