"""Writing ARPA, and count files both ways."""

import gzip
import io
import re

import numpy as np
import pytest
from xopen import xopen

import ngram_fast as ng
from tests.agreement import assert_sums_to_one
from tests.corpora import train
from tests.interfaces import both
from tests.reference import Arpa, Reference

EXPORTABLE = ["add-one", "add-k", "good-turing", "witten-bell", "interpolated", "kneser-ney"]
AWKWARD = [["new york", " ", "a\tb\nc", "\0", "␠", "␛ x", "<UNK>", "<S>", "\\end\\", "-1"]]


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", EXPORTABLE)
def test_arpa_scores_as_the_model_does(smoothing, order, storage, corpus, held_out, tmp_path):
    model, path = train(corpus, order, smoothing, storage), tmp_path / "lm.arpa"
    model.to_arpa(path)
    expected = pytest.approx(model.score_batch(held_out), abs=1e-4)
    reference = Arpa.read(path)
    assert [reference.score(line.split()) for line in held_out] == expected
    assert ng.load(path).score_batch(held_out) == expected


@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize("smoothing", EXPORTABLE)
def test_kenlm_scores_our_arpa_as_we_do(smoothing, order, corpus, held_out, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    model = train(corpus, order, smoothing, cutoffs=[0, 0, 0, 1], output=tmp_path / "lm.arpa")
    theirs = kenlm.Model(str(tmp_path / "lm.arpa"))
    found = [sum(score for score, _, _ in theirs.full_scores(line)) for line in held_out]
    assert found == pytest.approx(model.score_batch(held_out), abs=1e-4)


@both
@pytest.mark.parametrize("smoothing", ["mle", "kneser-ney"])
def test_arpa_is_strict(via, smoothing, corpus, tmp_path):
    via.export(train(corpus, 3, smoothing), tmp_path / "lm.arpa")
    header, *sections, end = (tmp_path / "lm.arpa").read_text().split("\n\n")
    sections = [section.split("\n") for section in sections]
    counts = [f"ngram {n}={len(lines) - 1}" for n, lines in enumerate(sections, 1)]
    assert (header.split("\n"), end) == (["\\data\\", *counts], "\\end\\\n")
    number = r"-?\d+(\.\d+)?"
    for n, (heading, *lines) in enumerate(sections, 1):
        assert heading == f"\\{n}-grams:"
        shape = re.compile(rf"{number}\t\S+( \S+){{{n - 1}}}" + (rf"\t{number}" if n < 3 else ""))
        assert all(map(shape.fullmatch, lines))


@both
def test_an_export_lists_the_contexts_that_its_import_lacked(via, tmp_path):
    (tmp_path / "pruned").write_text(
        "\\data\\\nngram 1=3\nngram 2=0\nngram 3=1\n\\1-grams:\n-inf <s>\n-1 </s>\n-1 a -0.5\n"
        "\\2-grams:\n\\3-grams:\n-0.25 a a </s>\n\\end\\\n"
    )
    via.export(via.load(tmp_path / "pruned"), tmp_path / "lm.arpa")
    entries = Arpa.read(tmp_path / "lm.arpa").entries
    assert tuple(entries["a", "a"]) == (-1.5, 0)
    assert entries["<s>",][0] == -99


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_arpa_loses_no_bit(suffix, corpus, held_out, tmp_path):
    path, direct = tmp_path / f"lm.arpa{suffix}", tmp_path / f"direct.arpa{suffix}"
    model = train(corpus, 3, "witten-bell")
    model.save(path)
    assert ng.train_arpa(corpus, direct, 3, "witten-bell") == model.info()["ngrams"]
    assert direct.read_bytes() == path.read_bytes()
    assert path.read_bytes().startswith(b"\\data\\") == (not suffix)
    assert ng.load(path).score_batch(held_out).tolist() == model.score_batch(held_out).tolist()


def test_awkward_words_survive(tmp_path):
    model = train(AWKWARD, 2, "witten-bell")
    model.to_arpa(tmp_path / "lm")
    model.to_counts(tmp_path / "counts")
    again = ng.load(tmp_path / "lm")
    assert sorted(again.vocabulary) == sorted(model.vocabulary)
    assert again.score(AWKWARD[0]) == model.score(AWKWARD[0])
    assert (
        train(tmp_path / "counts", 2, "witten-bell", counts=True).fingerprint == model.fingerprint
    )


def test_a_character_model_survives(corpus, held_out, tmp_path):
    model = train(corpus, 5, "kneser-ney", unit="char", output=tmp_path / "lm.arpa")
    assert ng.load(tmp_path / "lm.arpa").perplexity(held_out) == model.perplexity(held_out)


def test_a_model_of_integers_survives(tmp_path):
    model = train([[5, 7, 9, 1000], [7, 7, 0, 1, 2]], 2, "witten-bell", output=tmp_path / "x.lm")
    assert ng.load(tmp_path / "x.lm", unit="integer").score([5, 7, 3]) == model.score([5, 7, 3])
    model.to_counts(tmp_path / "counts")
    again = train(tmp_path / "counts", 2, "witten-bell", counts=True, unit="integer")
    assert again.fingerprint == model.fingerprint


TYPED = ["The firm's \uff38-ray, said so.", "खाना-पीना 5\xa0kg grew.", "The firm grew"]
INTEGERS = [[5, 7, 9, 1000], [7, 7, 0, 1, 2]]
SETTINGS = {
    "normalised": (TYPED, {"normalize": "lower,punctuation,digits"}),
    "characters": (TYPED, {"unit": "char", "normalize": "nfkc"}),
    "characters without a space": (["語の語", "の語"], {"unit": "char"}),
    "long tokens among characters": ([["ch", "a"], ["a"]], {"unit": "char"}),
    "integers": (INTEGERS, {}),
}


@both
@pytest.mark.parametrize(("text", "options"), SETTINGS.values(), ids=SETTINGS)
def test_arpa_records_how_text_is_split(via, text, options, tmp_path):
    model = train(text, 2, "witten-bell", **options)
    via.export(model, path := tmp_path / "lm.arpa")
    saved = tmp_path / "saved on windows"
    saved.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    keys = "unit", "normalize", "integers", "splitting", "unicode_version"
    for again in via.load(path), via.load(saved), via.load(path, **options):
        assert again.score_batch(text).tolist() == model.score_batch(text).tolist()
        assert list(map(again.info().get, keys)) == list(map(model.info().get, keys))


def test_kenlm_passes_over_the_settings(tmp_path):
    kenlm = pytest.importorskip("kenlm")
    model = train(TYPED, 2, "witten-bell", normalize="lower,punctuation", output=tmp_path / "x.lm")
    assert (tmp_path / "x.lm").read_bytes().startswith(b"# ")
    found = kenlm.Model(str(tmp_path / "x.lm")).score("the firm grew .")
    assert found == pytest.approx(model.score("The firm grew."), abs=1e-5)


def test_options_go_before_the_recorded_settings(tmp_path):
    model = train(["ab c"], 2, "witten-bell", unit="char", output=tmp_path / "lm.arpa")
    assert ng.load(tmp_path / "lm.arpa", normalize="lower").score("AB") == model.score("ab")
    with pytest.raises(ng.OptionError, match="does not fit"):
        ng.load(tmp_path / "lm.arpa", unit="integer")


@pytest.mark.parametrize("options", [{"unit": "char"}, {"unit": "integer"}, {"normalize": "upper"}])
def test_settings_that_do_not_fit_an_import(options, corpus, tmp_path):
    train(corpus, 1, output=tmp_path / "lm.arpa")
    with pytest.raises(ng.OptionError, match=r"lm\.arpa"):
        ng.load(tmp_path / "lm.arpa", **options)


def test_what_cannot_be_written(corpus, tmp_path):
    (path := tmp_path / "out").touch()
    for call, message in (
        (train(corpus, 2, "stupid-backoff").to_arpa, "not probabilities"),
        (ng.mix([train(corpus)]).to_arpa, "static=True"),
        (train(corpus, 2, "kneser-ney", "index").to_counts, "no counts"),
    ):
        with pytest.raises(ng.UnsupportedError, match=message):
            call(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [""]


def count_lines(corpus, order):
    counts = Reference([line.split() for line in corpus], order).counts
    return [f"{' '.join(ngram)}\t{count}\n" for ngram, count in counts.items()]


def test_writing_counts(storage, corpus, tmp_path):
    train(corpus, 3, storage=storage).to_counts(tmp_path / "counts.gz")
    with xopen(tmp_path / "counts.gz") as file:
        assert sorted(file) == sorted([*count_lines(corpus, 3), "<unk>\t0\n"])


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines,
        lambda lines: [
            "\ufeff",
            *(line.replace("\t", " ").replace("\n", "\r\n\r\n") for line in lines),
        ],
        lambda lines: [line.replace("s>", "S>") for line in lines],
        lambda lines: [line for line in lines if line.count(" ") > 1 or line.startswith("<s> ")],
        lambda lines: [*lines, "<s> <s> w1\t5\n", "w1 never\t0\n"],
    ],
    ids=["plain", "windows", "web 1t", "longest only", "padding"],
)
@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_training_from_counts_equals_training_from_text(change, smoothing, corpus, tmp_path):
    paths = [tmp_path / "a", tmp_path / "b"]
    for path, part in zip(paths, [corpus[:700], corpus[700:]], strict=True):
        path.write_bytes("".join(change(count_lines(part, 3))).encode())
    expected = train(corpus, 3, smoothing).fingerprint
    assert train(paths, 3, smoothing, counts=True).fingerprint == expected


SAVED_COUNTS = {
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "cr": lambda text: text.replace("\n", "\r").strip().encode(),
    "padded": lambda text: text.replace("\t", "  \t ").replace("\n", "\t\n\t\n").encode(),
    "floats": lambda text: text.replace("\n", ".0\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@both
@pytest.mark.parametrize("form", SAVED_COUNTS)
def test_count_files_as_people_save_them(via, form):
    lines = ["café au lait", "in 1984"]
    found = via.train(SAVED_COUNTS[form]("".join(count_lines(lines, 3))), counts=True)
    assert found.fingerprint == train(lines).fingerprint


@both
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_count_files_in_other_encodings(via, encoding):
    saved = "".join(count_lines(["café au lait"], 3)).encode(encoding)
    with pytest.raises(ng.InputError, match=r"line \d: .*encoding="):
        via.train(saved, counts=True)
    found = via.train(saved, counts=True, encoding=encoding)
    assert found.fingerprint == train(["café au lait"]).fingerprint


def test_counts_take_the_other_options(corpus):
    text = "".join(count_lines([line.upper() for line in corpus[:50]] + corpus[50:], 4))
    options = {"min_count": 3, "normalize": "lower"}
    found = train(io.StringIO(text), 2, counts=True, **options)
    assert found.fingerprint == train(corpus, 2, **options).fingerprint


@pytest.mark.parametrize("smoothing", EXPORTABLE)
def test_counts_with_gaps_still_sum_to_one(smoothing, storage, corpus, held_out):
    lines = [line for line in count_lines(corpus, 3) if not line.endswith("\t1\n")]
    model = train(io.StringIO("".join(lines)), 3, smoothing, storage, counts=True)
    assert_sums_to_one(model, held_out[:5] + corpus[:5])
    assert np.isfinite(model.score_batch(held_out)).all()
    with pytest.raises(ng.UnsupportedError, match="gaps in the count files"):
        model.extend(["w1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t1\n\na b\n", "line 3: expected an n-gram"),
        ("a\t1.5\n", "line 1"),
        ("a\t-1\n", "line 1"),
        ("a\t1,000\n", "line 1"),
        ("7\n", "line 1"),
        (f"a\t{2**53}\n", r"2\^53"),
        ("", "empty"),
        ("a b\t1\n", "up to order 2"),
    ],
)
@both
def test_bad_count_files(via, text, message):
    with pytest.raises(ng.Error, match=message):
        via.train(text.encode(), counts=True)


@both
def test_count_files_joined_end_to_end(via):
    assert via.train("\ufeffa\t1\n\ufeffa\t2\n".encode(), order=1, counts=True).count("a") == 3


@both
@pytest.mark.parametrize("line", [b"cat\t1990\t3\t2\n", b"in 1984\t\n"])
def test_columns_that_would_mislead(via, line):
    with pytest.raises(ng.InputError, match="line 2: the tabs"):
        via.train(b"a\t1\n" + line, order=1, counts=True)
