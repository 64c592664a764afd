"""Scoring raw documents through SentencePiece, as CCNet does."""

import gzip
import json
import math
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from _ngram_core.text import ccnet
from tests import ccnet as reference
from tests.corpora import train
from tests.interfaces import Refusal, call
from tests.text.test_tables import FILES, records, saved

sentencepiece = pytest.importorskip("sentencepiece")

ODDITIES = ["Café", "naïve", "“So”", "it’s—or", "km²", "20℃", "Ελλάς", "한글", "٣", "x\ty", "ǅ…"]
ODD_DOCUMENTS = [
    "The Company SAID\nit expects 1,987 shares.\r\n\r\nThe end",
    "\ufeff  the\u00a0market\u2028fell\x00 \x85 <s> </s> <unk> \u200b",
    "中文，没有空格。１２３",
    "ΟΔΟΣ\nΟΔΟΣ İstanbul हिन्दी がぎ 😀",
    "\u0301",
    " \n",
    "",
]


@pytest.fixture(scope="module")
def raw(penn):
    """Lines with capitals, digits, accents and typographic punctuation."""
    rng = random.Random(1)

    def decorated(word):
        if word == "N":
            return str(rng.randrange(3000))
        if word == "<unk>":
            return rng.choice(ODDITIES) if rng.random() < 0.1 else "Smith"
        return word.title() if rng.random() < 0.15 else word

    return [" ".join(map(decorated, line.split())) for line in penn["train"][:1200] if line]


@dataclass
class Pair:
    model: ng.Model
    pieces: Path
    processor: object

    def score(self, source, **options):
        return ng.score_documents(self.model, source, sentencepiece=self.pieces, **options)


def trained(lines, folder, as_ids=False, **options):
    path = reference.piece_model(lines, folder / "sp.model", vocab_size=600, **options)
    processor = sentencepiece.SentencePieceProcessor(str(path))
    split = processor.encode(lines) if as_ids else processor.encode_as_pieces(lines)
    return Pair(train(split, 5, "kneser-ney", "index", folder / "lm.ngf"), path, processor)


@pytest.fixture(scope="module")
def pair(raw, tmp_path_factory):
    return trained(list(map(reference.normalized, raw[:1000])), tmp_path_factory.mktemp("ccnet"))


@pytest.fixture(scope="module")
def documents(raw):
    return ["\n".join(raw[i : i + i % 7 + 1]) for i in range(1000, 1100)] + ODD_DOCUMENTS


def test_every_character_is_normalised_as_in_ccnet():
    text = "".join(map(chr, range(0x20000)))
    assert ccnet.normalize(text, ccnet.STEPS) == reference.normalized(text)
    assert ccnet.normalize(text, ("ascii-punctuation", "controls")) == reference.normalized(
        text, lower=False, accents=False, digits=False
    )


@given(st.text(st.sampled_from("aΣİé\u0301 \n\x1c\u3000１—") | st.characters()))
def test_texts_are_normalised_as_in_ccnet(text):
    assert ccnet.normalize(text, ccnet.STEPS) == reference.normalized(text)


def test_perplexities_are_those_of_ccnet(pair, documents, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    pair.model.to_arpa(arpa := tmp_path / "lm.arpa")
    oracle = partial(reference.perplexity, kenlm.Model(str(arpa)), pair.processor)
    # KenLM adds up in single precision.
    expected = pytest.approx([oracle(text) or math.nan for text in documents], 1e-4, nan_ok=True)
    assert pair.score(documents)["perplexity"].tolist() == expected
    path = saved(tmp_path, "a.jsonl", FILES["a.jsonl"](records("raw_content", documents)))
    lines = call("score", arpa, path, sentencepiece=pair.pieces, text_field="raw_content")
    assert [json.loads(line)["perplexity"] or math.nan for line in lines] == expected


@pytest.mark.skipif(not shutil.which("build_binary"), reason="needs KenLM's build_binary")
def test_a_binary_as_ccnet_publishes_them(pair, documents, tmp_path):
    pair.model.to_arpa(arpa := tmp_path / "en.arpa")
    subprocess.run(["build_binary", arpa, binary := tmp_path / "en.arpa.bin"], check=True)
    found = ng.score_documents(ng.load(binary), documents, sentencepiece=pair.pieces)["perplexity"]
    assert found == pytest.approx(pair.score(documents)["perplexity"], 1e-5, nan_ok=True)


def test_text_without_a_piece_is_looked_up_as_it_is_written(pair):
    """SentencePiece gives all such text one id, but the language model may know some of it."""
    words = [word for word in pair.model.vocabulary[3:] if not pair.processor.piece_to_id(word)]
    assert words
    assert pair.score([words[0], "\u4e2d"])["unknown"].tolist() == [0, 1]


@pytest.mark.parametrize("name", ["a.NDJSON.gz", "array.json", "a.csv", "a.parquet"])
def test_tables(pair, documents, name, tmp_path):
    path = saved(tmp_path, name, FILES[name](records(texts=documents[:101])))
    expected = pair.score(documents[:101])["perplexity"].tolist()
    assert pair.score(path)["perplexity"].tolist() == expected
    limit = sorted(expected)[30]
    kept = call("score", pair.model.path, path, sentencepiece=pair.pieces, max_perplexity=limit)
    assert [(int(row["id"]), row["perplexity"]) for row in map(json.loads, kept)] == [
        (number, value) for number, value in enumerate(expected) if value <= limit
    ]


def test_plain_text_has_a_row_for_each_line(pair, raw):
    lines = ["", *raw[1000:1020], "\x01", "a\u2028b\x0cc"]
    split = (pair.processor.encode_as_pieces(reference.normalized(line)) for line in lines)
    expected = pair.model.score_batch(split)
    score = partial(call, "score", pair.model.path, sentencepiece=pair.pieces)
    stdin = gzip.compress("\n".join(lines).encode())
    assert list(map(float, score(stdin=stdin))) == pytest.approx(expected)
    rows = list(map(json.loads, score("--json", stdin=stdin)))
    assert rows[0]["perplexity"] is None
    assert rows[1]["perplexity"] == pytest.approx(10 ** (-expected[1] / rows[1]["tokens"]))


def test_threads_and_blocks_change_nothing(pair, documents, monkeypatch):
    expected = pair.score(documents, threads=1).tobytes()
    monkeypatch.setattr("_ngram_core.text.rows.CHARACTERS_PER_BLOCK", 500)
    assert pair.score(documents, threads=3).tobytes() == expected


def test_a_huge_line_is_split_in_parts(pair, documents, monkeypatch):
    expected = pair.score(documents[:100])
    monkeypatch.setattr("_ngram_core.text.pieces.MAX_RUN_CHARACTERS", 40)
    assert pair.score(documents[:100]).tolist() == expected.tolist()
    # Each of three parts has a word's start and unknown text.
    assert pair.score(["\u4e2d" * 100])["tokens"].tolist() == [7]


def test_half_of_a_surrogate_pair(pair):
    assert pair.score(["the \ud800"]).tolist() == pair.score(["the ?"]).tolist()


@pytest.mark.parametrize(
    ("prepare", "options"),
    [
        (str, {}),
        (str, {"as_ids": True, "model_type": "bpe", "byte_fallback": True}),
        (str.lower, {"model_type": "bpe"}),
    ],
    ids=["raw", "ids", "lower"],
)
def test_a_model_of_other_text_is_given_such_text(raw, prepare, options, tmp_path):
    pair = trained(list(map(prepare, raw[:300])), tmp_path, **options)
    encode = pair.processor.encode if "as_ids" in options else pair.processor.encode_as_pieces
    lines = raw[:20]
    expected = pair.model.perplexity(encode(list(map(prepare, lines))))
    for normalize in None, "none" if prepare is str else ["lower"]:
        scores = pair.score(["\n\n".join(lines)], normalize=normalize)
        assert scores["perplexity"].tolist() == pytest.approx([expected])


def test_a_model_that_had_only_some_of_the_steps_needs_them_named(raw, pair, tmp_path):
    prepare = partial(reference.normalized, lower=False, accents=False)
    cased = trained(list(map(prepare, raw[:300])), tmp_path, model_type="bpe")
    steps = "digits,ascii-punctuation,controls"
    with pytest.raises(ng.OptionError, match=f"probably {steps}$"):
        cased.score(raw)
    text = "\n".join(raw[:20])
    expected = cased.model.perplexity([cased.processor.encode_as_pieces(prepare(text))])
    assert cased.score([text], normalize=steps)["perplexity"].tolist() == pytest.approx([expected])
    with pytest.raises(ng.OptionError, match="normalize must be one of ccnet, none, lower"):
        cased.score(raw, normalize="nfc")


def test_marks_that_sentencepiece_brings_back_do_not_hide_ccnet(tmp_path):
    rng = random.Random(1)
    words = ["ทำ", "คำสั่ง", "น้ำ", "ไม่", "จำนวน", "แฟ้ม", "2020", "File"]
    lines = [" ".join(rng.choices(words, k=6)) for _ in range(200)]
    pair = trained(list(map(reference.normalized, lines)), tmp_path, hard_vocab_limit=False)
    assert pair.score(lines).tolist() == pair.score(lines, normalize="ccnet").tolist()


def test_both_models_get_the_pieces(pair, raw, documents):
    def split(texts):
        return [" ".join(pair.processor.encode_as_pieces(reference.normalized(t))) for t in texts]

    general = train(split(raw[1100:]), 3, "kneser-ney")
    expected = ng.score_documents(pair.model, split(documents[:100]), general_model=general)
    assert pair.score(documents[:100], general_model=general).tolist() == expected.tolist()
    with pytest.raises(ng.OptionError, match="the general model was not trained on the pieces"):
        pair.score(documents, general_model=train(raw))


@pytest.mark.parametrize("unit", ["word", "char"])
def test_a_model_that_is_not_of_these_pieces(pair, raw, unit):
    with pytest.raises(ng.OptionError, match=r"the pieces of .*sp\.model"):
        ng.score_documents(train(raw, unit=unit), raw, sentencepiece=pair.pieces)


def test_files_that_are_no_sentencepiece_model(pair, tmp_path, capfd):
    content = pair.pieces.read_bytes()
    for data in b"", b"the\t-1\n", content[:1000], content[:-1], Path(pair.model.path).read_bytes():
        with pytest.raises(Refusal, match="bad is not a SentencePiece model"):
            call("score", pair.model.path, sentencepiece=saved(tmp_path, "bad", data))
    with pytest.raises(FileNotFoundError, match="there is no file"):
        ng.score_documents(pair.model, [], sentencepiece=tmp_path / "absent")
    assert capfd.readouterr() == ("", "")


def test_without_the_extra(pair, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(ng.UnsupportedError, match=r"install ngram-fast\[sentencepiece\]"):
        pair.score([])
