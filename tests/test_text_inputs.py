import bz2
import gzip
import io
import lzma
import math
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import ngram_fast as ng
from ngram_fast.text import files
from tests.corpora import train

LINES = ["café au lait", "the cat sat on the mat", "the cat"]
CLEAN = "".join(f"{line}\n" for line in LINES)
SAVED = {
    "bom": ("\ufeff" + CLEAN).encode(),
    "joined boms": CLEAN.replace("\nthe", "\n\ufeffthe").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "no final newline": CLEAN.strip().encode(),
    "spacing": CLEAN.replace(" ", " \t ").replace("\n", "  \n\t").encode(),
    "blank lines": CLEAN.replace("\n", "\n\n  \n").encode(),
    "markers": "".join(f"<s> {line} </s>\n<s> </s>\n" for line in LINES).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture(params=["word", "char"])
def clean(request):
    return ng.train(LINES, unit=request.param)


def assert_reads_as_clean(clean, source, **options):
    assert ng.train(source(), unit=clean.unit, **options).fingerprint == clean.fingerprint
    assert vars(clean.evaluate(source(), **options)) == pytest.approx(vars(clean.evaluate(LINES)))


@pytest.mark.parametrize("block_bytes", [1 << 20, 11])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(clean, form, block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    (tmp_path / "text").write_bytes(SAVED[form])
    assert_reads_as_clean(clean, lambda: tmp_path / "text")
    assert_reads_as_clean(clean, lambda: io.BytesIO(SAVED[form]))


def test_a_file_that_decompresses_itself(clean, tmp_path):
    (tmp_path / "text.gz").write_bytes(SAVED["gzip"])
    with gzip.open(tmp_path / "text.gz") as file:
        assert ng.train(file, unit=clean.unit).fingerprint == clean.fingerprint


@pytest.mark.parametrize(("encoding", "wrong"), [("utf-16", "latin-1"), ("utf-16-le", "utf-8-sig")])
def test_utf16_does_not_pass_for_another_encoding(encoding, wrong):
    with pytest.raises(ng.InputError, match=f"probably {encoding}$"):
        ng.train(io.BytesIO("привет, как дела".encode(encoding)), encoding=wrong)


def test_the_ends_of_a_fragment_of_characters():
    model = ng.train(LINES, unit="char")
    assert (
        model.score("the </s> ", eos=False)
        == model.score(" <s> the", bos=False)
        == model.score("the")
    )
    assert model.score("the\r\n", eos=False) == model.score("the", eos=False)
    assert model.score("the ", eos=False) == model.score(list("the "), eos=False)


def test_zstd(clean, tmp_path):
    with xopen(tmp_path / "text.zst", "wt", threads=0) as file:
        file.write(CLEAN)
    assert_reads_as_clean(clean, lambda: str(tmp_path / "text.zst"))


def test_other_sources(clean, tmp_path):
    paths = [tmp_path / "a", tmp_path / "b"]
    paths[0].write_text(LINES[0], encoding="utf-8")
    paths[1].write_text("\n".join(LINES[1:]))
    assert_reads_as_clean(clean, lambda: paths)
    assert_reads_as_clean(clean, lambda: io.StringIO("\ufeff" + CLEAN))
    assert_reads_as_clean(clean, lambda: iter(CLEAN.splitlines(keepends=True)))
    assert_reads_as_clean(clean, lambda: np.array(LINES))
    split = list if clean.unit == "char" else str.split
    assert_reads_as_clean(clean, lambda: (tuple(split(line)) for line in LINES))


def test_a_generator_that_reuses_its_list():
    def sentences():
        tokens = []
        for line in LINES:
            tokens[:] = line.split()
            yield tokens

    model = ng.train(LINES)
    assert_reads_as_clean(model, sentences)
    assert model.score_batch(sentences()).tolist() == model.score_batch(LINES).tolist()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("form", ["crlf", "gzip"])
def test_a_pipe_that_can_be_read_once(form, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=pipe.write_bytes, args=[SAVED[form]])
    writer.start()
    assert ng.train(pipe).fingerprint == ng.train(LINES).fingerprint
    writer.join()


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 3), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings(clean, encoding, line, tmp_path):
    path = tmp_path / "text"
    path.write_bytes("\r\n".join(reversed(LINES)).encode(encoding))
    for read in ng.train, clean.perplexity:
        with pytest.raises(ng.InputError, match=rf"text, line {line}: .*encoding="):
            read(path)
    assert_reads_as_clean(clean, lambda: path, encoding=encoding)


def test_an_encoding_error_far_into_a_file():
    with pytest.raises(ng.InputError, match="line 400001:"):
        ng.train(io.BytesIO(b"a b c\n" * 400_000 + b"caf\xe9\n"))


def test_a_truncated_archive():
    with pytest.raises(ng.InputError, match="cannot be read to its end"):
        ng.train(io.BytesIO(SAVED["gzip"][:-12]))


@given(st.lists(st.text("ab \t\v\0\xa0\x85\u2028\x1c語", max_size=150), min_size=1, max_size=4))
def test_only_ascii_spaces_split(lines):
    sentences = [
        [word.decode() for word in f"start-here {line}".encode().split()] for line in lines
    ]
    text = "\n".join(f"start-here {line}" for line in lines).encode()
    model = ng.train(io.BytesIO(text), 2, storage="index")
    assert model.fingerprint == ng.train(sentences, 2, storage="index").fingerprint


def test_markers_inside_a_sentence_are_unknown():
    model = ng.train(["a <s> b </s> c <unk>"], 2)
    assert (model.count("<unk>"), model.count("<s>"), model.count("</s>")) == (3, 1, 1)
    assert model.score("a </s> b") == model.score("a <unk> b") == model.score("a never b")


def test_tokens_with_spaces(storage, tmp_path):
    ng.train([["new york", " ", "a\nb"]], 2, "mle", storage, tmp_path / "model")
    assert list(ng.load(tmp_path / "model").sample_tokens()) == [["new york", " ", "a\nb"]]


def test_scoring_keeps_a_row_for_each_line():
    model = ng.train(LINES)
    rows = np.concatenate(list(model.score_stream(io.BytesIO(b"the cat\r\n\r\n \ncat"))))
    assert rows["logprob"].tolist() == model.score_batch(["the cat", "", "", "cat"]).tolist()


@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
@pytest.mark.parametrize(
    "text",
    [["a b c"], list("abcabd"), ["a b"] * 50, ["a c g t t g c a a"], ["a", "a a", "a <unk>"]],
    ids=["one line", "one word a line", "all the same", "four letters", "every word follows"],
)
def test_degenerate_corpora_sum_to_one(text, smoothing, storage):
    model = train(text, 12, smoothing, storage)
    for context in "", "<s>", "a", "<s> a", "a b", "never":
        logprobs = model.distribution(context)
        assert np.isfinite(np.delete(logprobs, 1)).all()
        assert np.sum(10**logprobs) == pytest.approx(1, abs=1e-6)


def test_fallback_discounts_warn_once_and_are_recorded():
    with pytest.warns(ng.DiscountWarning, match="order 1, 2, 3") as caught:
        model = ng.train(["a"], 5, "kneser-ney")
    assert [Path(warning.filename).name for warning in caught] == [Path(__file__).name]
    assert model.info()["parameters"]["fallback_orders"] == [1, 2, 3]


def test_mle_gives_infinity_and_never_nan(storage):
    model = ng.train(LINES, 3, "mle", storage)
    assert model.score("cat the never") == -math.inf
    evaluation = model.evaluate(["cat the never"])
    assert evaluation.perplexity == evaluation.perplexity_without_unknown == math.inf


@pytest.mark.parametrize(
    ("unit", "piece"), [("word", "ab cd é "), ("char", "ab é"), ("char", "aé")]
)
def test_one_line_of_many_blocks(unit, piece):
    line = piece * 600_000
    from_file = ng.train(io.BytesIO(line.encode()), unit=unit)
    assert from_file.fingerprint == ng.train([line], unit=unit).fingerprint
    assert from_file.perplexity(io.BytesIO(line.encode())) == from_file.perplexity([line])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        (["", " "], "empty"),
        (io.BytesIO(), "empty"),
        ("some words", "put sentences in a list"),
        ("missing.txt", "no file 'missing.txt'"),
        (".", "folder"),
        (["a.txt", "b.txt"], "pathlib.Path"),
        (io.BytesIO(b"PK\x03\x04"), "zip archive"),
        ([["a", ""]], "empty string"),
        (["a \udce9"], "surrogate"),
        (io.BytesIO(b"made by a tool\n\n\\data\\\nngram 1=3\n"), "ARPA"),
        (io.BytesIO(b"a\n" + b"x" * (17 << 20)), "line 2: a word is longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named(source, message):
    with pytest.raises(ng.InputError, match=message):
        ng.train(source)


def test_no_space_is_lost_between_blocks():
    assert ng.train(io.StringIO("x\n" + "я " * 600_000), 2, unit="char").count("яя") == 0


def test_a_model_is_not_a_corpus(tmp_path):
    ng.train(LINES, output=tmp_path / "model")
    with pytest.raises(ng.InputError, match=r"load\(\)"):
        ng.train(tmp_path / "model")
