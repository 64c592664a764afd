"""Endless words and lines, as a damaged or mistaken file has them."""

import gzip
import io
import tracemalloc

import pytest

import ngram_fast as ng
from _ngram_core.text.files import MAX_WORD_BYTES
from tests.interfaces import both, call

ARPA = b"\\data\\\nngram 1=1\n\\1-grams:\n"
# How each kind of file starts, and how it is read.
KINDS = {
    "corpus": (b"a\nb\nc\n", lambda via, path: via.train(path)),
    "arpa header": (b"a\nb\nc\n", lambda via, path: via.load(path)),
    "arpa body": (ARPA, lambda via, path: via.load(path)),
    "counts": (b"a 1\n\nb 1\n", lambda via, path: via.train(path, counts=True)),
    "word list": (b"a\n\nb\n", lambda via, path: via.train(b"a", vocabulary=path)),
}


def write_2_gb(path, start, piece):
    """Gzip files may be joined, so one mebibyte need be compressed only once."""
    path.write_bytes(gzip.compress(start) + gzip.compress(piece * (2**20 // len(piece))) * 2048)
    return path


def peak_of_refusal(read, error, message):
    tracemalloc.start()
    try:
        with pytest.raises(error, match=message):
            read()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@both
@pytest.mark.parametrize(
    ("kind", "piece"),
    [(kind, b"x") for kind in KINDS]
    + [(kind, piece) for kind in list(KINDS)[1:] for piece in (b" ", b"ab ")],
)
def test_an_endless_line_is_refused_in_little_memory(via, kind, piece, tmp_path):
    start, read = KINDS[kind]
    path = write_2_gb(tmp_path / "big", start, piece)
    error = ng.ModelFileError if kind.startswith("arpa") else ng.InputError
    what, limit = ("a word", 16) if piece == b"x" else ("it", 64)
    message = f"big, line 4: {what} is longer than the limit of {limit} MiB"
    assert peak_of_refusal(lambda: read(via, path), error, message) < (limit + 16) << 20


def test_an_endless_class_file(tmp_path):
    path = write_2_gb(tmp_path / "big", b"a A\n", b"\0")
    for read in (
        lambda: ng.train_classes(["a"], classes=path),
        lambda: call("train", stdin=b"a", classes=path, output=tmp_path / "model"),
    ):
        assert peak_of_refusal(read, ng.InputError, "big, line 2: a word is longer") < 32 << 20


@both
def test_a_large_corpus_given_as_a_word_list_is_refused_at_once(via, tmp_path):
    path = write_2_gb(tmp_path / "big", b"a\n", b"a long sentence\n")
    peak = peak_of_refusal(lambda: via.train(b"a", vocabulary=path), ng.InputError, "big, line 2")
    assert peak < 32 << 20


def test_the_longest_word_survives_every_kind_of_file(tmp_path):
    word = "x" * MAX_WORD_BYTES
    (tmp_path / "text").write_text(f"a {word} a\n")
    (tmp_path / "words").write_text(f"a\n{word}\n")
    model = ng.train(tmp_path / "text", 2, "witten-bell", "index", vocabulary=tmp_path / "words")
    model.to_arpa(tmp_path / "lm")
    (tmp_path / "counts").write_text(f"a\t2\n{word}\t1\n")
    for read in model, ng.load(tmp_path / "lm"), ng.train(tmp_path / "counts", 1, counts=True):
        assert [len(found) for found in read.vocabulary[3:]] == [1, MAX_WORD_BYTES]
    (tmp_path / "words").write_text(f"a\n{word}x\n")
    with pytest.raises(ng.InputError, match="line 2: a word is longer"):
        ng.train(["a"], vocabulary=tmp_path / "words")


def test_the_limit_holds_for_lists_and_in_scoring():
    with pytest.raises(ng.InputError, match="limit of 16 MiB"):
        ng.train([["x" * (MAX_WORD_BYTES + 1)]])
    with pytest.raises(ng.InputError, match=r"line 2: .*limit of 16 MiB"):
        ng.train(["a"]).perplexity(io.BytesIO(b"a\n" + b"x" * 2 * MAX_WORD_BYTES))
