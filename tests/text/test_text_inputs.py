import bz2
import gzip
import io
import lzma
import math
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import ngram_fast as ng
from _ngram_core.text import files
from tests import command
from tests.interfaces import Library, both
from tests.reference import Arpa

LINES = ["café au lait", "the cat sat on the mat", "the cat"]
CLEAN = "".join(f"{line}\n" for line in LINES)
SAVED = {
    "bom": ("\ufeff" + CLEAN).encode(),
    "joined boms": CLEAN.replace("\nthe", "\n\ufeffthe").encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("mat\n", "mat\r").encode(),
    "no final newline": CLEAN.strip().encode(),
    "spacing": CLEAN.replace(" ", " \t ").replace("\n", "  \n\t").encode(),
    "blank lines": CLEAN.replace("\n", "\n\n  \n").encode(),
    "markers": "".join(f"<s> {line} </s>\n<s> </s>\n" for line in LINES).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "joined gzips": b"".join(gzip.compress(f"{line}\n".encode()) for line in LINES),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture(params=["word", "char"])
def clean(request):
    return ng.train(LINES, unit=request.param)


def assert_reads_as_clean(clean, source, via=None, **options):
    via = via or Library()
    assert via.train(source(), unit=clean.unit, **options).fingerprint == clean.fingerprint
    assert via.evaluate(clean, source(), **options) == pytest.approx(vars(clean.evaluate(LINES)))
    scores = [score for score in via.scores(clean, source(), **options) if score != clean.score("")]
    assert sorted(scores) == pytest.approx(sorted(clean.score_batch(LINES)))


@both
@pytest.mark.parametrize("block_bytes", [1 << 20, 11])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(via, clean, form, block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    (tmp_path / "text").write_bytes(SAVED[form])
    assert_reads_as_clean(clean, lambda: tmp_path / "text", via)
    assert_reads_as_clean(clean, lambda: SAVED[form], via)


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


@both
def test_zstd(via, clean, tmp_path):
    with xopen(tmp_path / "text.zst", "wb", threads=0) as file:
        file.write(CLEAN.encode())
    assert_reads_as_clean(clean, lambda: str(tmp_path / "text.zst"), via)
    assert_reads_as_clean(clean, (tmp_path / "text.zst").read_bytes, via)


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


@both
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("form", ["crlf", "gzip"])
def test_a_pipe_that_can_be_read_once(via, form, tmp_path):
    writers = []

    def pipe():
        os.mkfifo(path := tmp_path / f"pipe{len(writers)}")
        writers.append(threading.Thread(target=path.write_bytes, args=[SAVED[form]], daemon=True))
        writers[-1].start()
        return path

    assert_reads_as_clean(ng.train(LINES), pipe, via)
    for writer in writers:
        writer.join()


def test_the_library_in_an_ascii_locale(tmp_path):
    """test_command_line.py runs the command in this locale."""
    (tmp_path / "text").write_bytes(SAVED["bom"].upper().replace("é".encode(), "É".encode()))
    script = (
        "import sys, ngram_fast as ng;"
        "model = ng.train(sys.argv[1], normalize='lower');"
        "print(model.fingerprint, model.perplexity(sys.argv[1]))"
    )
    found = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "text"], env=command.ENVIRONMENT, text=True
    )
    model = ng.train(LINES, normalize="lower")
    assert found == f"{model.fingerprint} {model.perplexity(LINES)}\n"


@both
@pytest.mark.parametrize(
    ("encoding", "line", "hint"),
    [
        ("latin-1", 3, "such as"),
        *((f"utf-{e}", 1, "probably") for e in ["16", "16-le", "16-be", 32]),
    ],
)
def test_other_encodings(via, clean, encoding, line, hint, tmp_path):
    path = tmp_path / "text"
    path.write_bytes("\r\n".join(reversed(LINES)).encode(encoding))
    message = rf"text, line {line}: .*encoding= \(--encoding\), {hint} {encoding}$"
    for read in via.train, partial(via.evaluate, clean), partial(via.scores, clean):
        with pytest.raises(ng.InputError, match=message):
            read(path)
    assert_reads_as_clean(clean, lambda: path, via, encoding=encoding)


def test_an_encoding_error_far_into_a_file():
    with pytest.raises(ng.InputError, match="line 400001:"):
        ng.train(io.BytesIO(b"a b c\n" * 400_000 + b"caf\xe9\n"))


@both
def test_a_truncated_archive(via):
    with pytest.raises(ng.InputError, match="cannot be read to its end"):
        via.train(SAVED["gzip"][:-12])


@both
def test_nul_is_part_of_a_word(via):
    words = ["a\0b", "\0", "c"]
    text = " ".join(words).encode()
    model = via.train(text)
    assert sorted(model.vocabulary[3:]) == sorted(words)
    assert via.scores(model, text) == [model.score(words)]
    assert via.evaluate(model, text) == vars(model.evaluate([words]))


@both
@pytest.mark.parametrize("space", "\xa0\x85\u2028", ids=ascii)
def test_normalisation_folds_other_spaces(via, space):
    text = CLEAN.replace(" ", space).encode()
    model = via.train(text, normalize="spaces")
    assert model.fingerprint == ng.train(LINES, normalize="spaces").fingerprint
    assert via.scores(model, text) == model.score_batch(LINES).tolist()


@both
def test_markers_inside_a_sentence_are_unknown(via):
    model = via.train(b"a <s> b </s> c <unk>", order=2)
    assert (model.count("<unk>"), model.count("<s>"), model.count("</s>")) == (3, 1, 1)
    assert model.count("c <unk>") == 1
    text = b"a <s> b\na </s> b\na <unk> b"
    assert via.scores(model, text) == [model.score("a never b")] * 3
    assert via.evaluate(model, text)["unknown"] == 3


@both
def test_tokens_with_spaces(via, storage, tmp_path):
    tokens = ["new york", " ", "a\nb"]
    ng.train([tokens], 2, "mle", storage, tmp_path / "model")
    via.export(ng.load(tmp_path / "model"), tmp_path / "lm.arpa")
    for model in ng.load(tmp_path / "model"), via.load(tmp_path / "lm.arpa"):
        assert via.sample(model) == [tokens]


@both
def test_the_space_of_a_character_model(via, tmp_path):
    model = via.train(b"a b", order=2, smoothing="mle", unit="char")
    via.export(model, tmp_path / "lm.arpa")
    for found in model, via.load(tmp_path / "lm.arpa"):
        assert via.sample(found) == [["a", " ", "b"]]
        assert via.scores(found, b"a b") == [0]


@both
def test_scoring_keeps_a_row_for_each_line(via):
    model = ng.train(LINES)
    expected = model.score_batch(["the cat", "", "", "cat"]).tolist()
    assert via.scores(model, b"the cat\r\n\r\n \ncat") == expected


@both
@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney", "good-turing"])
@pytest.mark.parametrize(
    "text",
    [["a b c"], list("abcabd"), ["a b"] * 50, ["a c g t t g c a a"], ["a", "a a", "a <unk>"]],
    ids=["one line", "one word a line", "all the same", "four letters", "every word follows"],
)
def test_degenerate_corpora_sum_to_one(via, text, smoothing, storage):
    model = via.train("\n".join(text).encode(), order=12, smoothing=smoothing, storage=storage)
    for context in "", "<s>", "a", "<s> a", "a b", "never":
        logprobs = model.distribution(context)
        assert np.isfinite(np.delete(logprobs, 1)).all()
        assert np.sum(10**logprobs) == pytest.approx(1, abs=1e-6)
    assert np.isfinite(via.scores(model, b"a a never b\na")).all()


@both
@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing", "witten-bell", "absolute"])
def test_a_context_that_every_word_follows_has_a_finite_back_off(via, smoothing, tmp_path):
    via.export(via.train(b"a\na a\na <unk>", order=2, smoothing=smoothing), tmp_path / "lm.arpa")
    _, backoff = Arpa.read(tmp_path / "lm.arpa").entries["a",]
    assert -99 <= backoff < 99
    assert np.sum(10 ** ng.load(tmp_path / "lm.arpa").distribution("a")) == pytest.approx(1)


@both
def test_fallback_discounts_warn_once_and_are_recorded(via):
    with pytest.warns(ng.DiscountWarning, match="order 1, 2, 3") as caught:
        model = via.train(b"a", order=5, smoothing="kneser-ney")
    assert len(caught) == 1
    assert model.info()["parameters"]["fallback_orders"] == [1, 2, 3]


def test_a_warning_points_at_the_caller():
    with pytest.warns(ng.DiscountWarning) as caught:
        ng.train(["a"], 5, "kneser-ney")
    assert [Path(warning.filename).name for warning in caught] == [Path(__file__).name]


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


@both
def test_a_whole_corpus_on_one_line(via, tmp_path):
    repeats = 700_000
    (path := tmp_path / "text").write_bytes(b"international business machines " * repeats)
    model = via.train(path, order=2, storage="index")
    assert (model.count("<s>"), model.count("business machines")) == (1, repeats)
    assert model.count("machines international") == repeats - 1
    evaluation = via.evaluate(model, path)
    assert (evaluation["sentences"], evaluation["tokens"]) == (1, 3 * repeats + 1)
    assert via.scores(model, path) == pytest.approx([evaluation["logprob"]])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        (["", " "], "empty"),
        ("some words", "put sentences in a list"),
        ("*.txt", "glob"),
        ({"text": ["a b"]}, "a dict would be read as its keys"),
        (np.array([["a b"], ["c d"]]), r"shape \(2, 1\).*ravel"),
        (np.array([["猫が好き"]], object), "ravel"),
        ([["a", ""]], "empty string"),
        (["a \udce9"], "surrogate"),
        (io.BytesIO(b"a\n" + b"x" * (17 << 20)), "line 2: a word is longer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named(source, message):
    with pytest.raises(ng.InputError, match=message):
        ng.train(source)


def test_no_space_is_lost_between_blocks():
    assert ng.train(io.StringIO("x\n" + "я " * 600_000), 2, unit="char").count("яя") == 0


ARPA = "made by a tool\n\n\\data\\\nngram 1=3\n"
NO_TEXT = {
    "empty": (b"", "empty"),
    "blank": (b"\xef\xbb\xbf\r\n \n", "empty"),
    "arpa": (ARPA.encode(), "an ARPA model"),
    "gzip arpa": (gzip.compress(ARPA.encode()), "an ARPA model"),
    "cr arpa": (ARPA.replace("\n", "\r").encode(), "an ARPA model"),
    "indented arpa": (ARPA.replace("\n", "\n ").encode(), "an ARPA model"),
    "kenlm": (b"mmap lm http://kheafield.com/code format version 5\n\0\xff", "KenLM binary"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\r\noid sha256:0\r\n", "git lfs pull"),
    "zip": (b"PK\x03\x04", "zip archive"),
    "rtf": (rb"{\rtf1\ansi the cat}", "RTF document"),
    "pdf": (b"%PDF-1.4\n%\xe2\xe3\n", "PDF"),
    "arrow": (b"ARROW1\0\0\xff\xff", "an Arrow file"),
    "lz4": (b"\x04\x22\x4d\x18\x64", "LZ4"),
    "html": (b"\xef\xbb\xbf\r\n<!DOCTYPE html>\n<p>a b", "a web page.*--plain"),
    "xhtml": (b'<?xml version="1.0"?>\n<html lang="en">', "a web page"),
}


@both
@pytest.mark.parametrize("kind", NO_TEXT)
def test_files_that_hold_no_text_are_named(via, kind):
    content, message = NO_TEXT[kind]
    for read in via.train, partial(via.evaluate, ng.train(LINES)):
        with pytest.raises(ng.InputError, match=message):
            read(content)


@both
def test_an_arpa_file_in_another_encoding_is_not_a_corpus(via):
    with pytest.raises(ng.InputError, match="an ARPA model"):
        via.train(ARPA.encode("utf-16"), encoding="utf-16")


@both
def test_paths_that_name_no_text(via, tmp_path):
    model = ng.train(LINES, output=tmp_path / "model")
    for path, message in (
        (model.path, r"load\(\)"),
        ("missing.txt", "no file 'missing.txt'"),
        ("some words", "no file 'some words'"),
        (tmp_path, "folder"),
    ):
        for read in via.train, partial(via.evaluate, model), partial(via.scores, model):
            with pytest.raises(ng.InputError, match=message):
                read(path)


@pytest.mark.parametrize(
    ("source", "message"), [("some words", "in a list"), (["a.txt", "b.txt"], "pathlib.Path")]
)
def test_sentences_and_paths_are_told_apart_in_scoring_too(source, message):
    with pytest.raises(ng.InputError, match=message):
        ng.train(LINES).perplexity(source)


@pytest.mark.parametrize(
    "strings",
    [
        ["a.txt", "b.txt"],
        ["a.txt", "notes", "my corpus.txt"],
        ["my data/a.TXT", "data/my corpus.txt"],
        ["*.en"],
        ["data/*"],
        ["data/news.de"],
        ["data/train"],
        ["news.de", "news.en"],
        ["train.en", "train.de"],
        ["/data/part-00001"],
        ["C:\\data\\corpus"],
        ["s3://bucket/crawl"],
        [f"{number}.jsonl.gz" for number in range(500)],
        [io.StringIO("a b"), "b.parquet"],
    ],
    ids=lambda strings: strings[-1],
)
def test_strings_that_have_the_form_of_paths(strings):
    with pytest.raises(ng.InputError, match=r"pathlib\.Path"):
        ng.train(strings)


@pytest.mark.parametrize(
    "strings",
    [
        ["news"],
        ["see readme.txt"],
        ["a.txt", "is a file"],
        ["and/or"],
        ["spiegel.de", "www.example.com/index.html"],
        ["example.org"],
        ["*", "2*3"],
    ],
    ids=str,
)
def test_sentences_stay_sentences_whatever_files_exist(strings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for string in strings if os.name == "posix" else ():
        Path(string).parent.mkdir(exist_ok=True)
        Path(string).write_text("other words")
    expected = ng.train([string.split() for string in strings])
    assert ng.train(strings).fingerprint == expected.fingerprint


@both
@pytest.mark.parametrize("preamble_lines", [1000, 300_000])
def test_an_arpa_file_with_a_long_preamble_is_not_a_corpus(via, preamble_lines):
    arpa = b"\\data\\\nngram 1=2\n\n\\1-grams:\n-1 </s>\n-1 a\n\n\\end\\\n"
    with pytest.raises(ng.InputError, match="an ARPA model"):
        via.train(b"a line of the licence\n" * preamble_lines + arpa)


def test_a_corpus_may_talk_about_arpa_files():
    text = b"a b\n" * 2000 + b"\\data\\\nngram 1=5\nis how it starts, and\n\\end\\\nends it\n"
    assert ng.train(io.BytesIO(text)).count("ends it") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16"])
@given(text=st.text("a é\r\n\ufeff\U0001f600"), block_bytes=st.integers(1, 9))
def test_bytes_become_the_text_that_python_reads(encoding, text, block_bytes):
    data = text.encode(encoding)
    lines = io.TextIOWrapper(io.BytesIO(data), encoding)
    expected = "".join(line.lstrip("\ufeff") for line in lines)
    chunks = [data[at : at + block_bytes] for at in range(0, len(data), block_bytes)]
    assert b"".join(files.decode(chunks, "text", encoding)).decode() == expected
