"""An output replaces only an empty file or an earlier output, whatever the files are called."""

import bz2
import gzip
import lzma
import pickle

import pytest

import ngram_fast as ng
from tests.corpora import train
from tests.interfaces import Refusal, call

TEXT = ["a b c", "a b", "c a b c"]
ARPA = b"\\data\\\nngram 1=1\n\n\\1-grams:\n0\t</s>\n\n\\end\\\n"
NOT_OURS = {
    "corpus": b"one two\n",
    "blank lines": b"\n\n",
    "comments": b"# one\n# two\n",
    "labelled sentences": b"a fine film\t1\ndull\t0\n",
    "word frequencies": b"the\t900\nof\t500\n",
    "SentencePiece vocabulary": b"<unk>\t0\n<s>\t0\n</s>\t0\nthe\t-3.1\nof\t-4\n",
    "quoted ARPA": b"An ARPA file looks like this:\n" + ARPA,
    "LaTeX": b"\\data\\\nis a macro\n",
    "UTF-16": "one two\n".encode("utf-16"),
    "KenLM binary": b"mmap lm http://kheafield.com/code format version 5\n\0",
    "pickle": pickle.dumps(TEXT),
    "photograph": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(17),
    "paper": b"%PDF-1.5\n%\xd0\xd4\xc5\xd8\n/Creator (Matplotlib v3)",
    "drawing": b'<?xml version="1.0"?>\n<svg></svg>',
    "gzip": gzip.compress(b"one two\n"),
    "bzip2": bz2.compress(b"one two\n"),
    "xz after an empty stream": lzma.compress(b"") + bytes(4) + lzma.compress(b"one two\n"),
    "damaged gzip": gzip.compress(b"one two\n" * 99)[:20],
}


def chart(_, path):
    pytest.importorskip("matplotlib")
    ng.draw(ng.compare(TEXT, TEXT, [1], ["add-one"]), path)


WRITERS = {
    "train": ("a.en", lambda _, path: train(TEXT, output=path)),
    "train to ARPA": ("a.lm", lambda _, path: train(TEXT, output=path)),
    "train_arpa": ("a.txt", lambda _, path: ng.train_arpa(TEXT, path)),
    "train_classes": ("a", lambda _, path: ng.train_classes(TEXT, 2, 2, output=path)),
    "save": ("a.ngf", ng.Model.save),
    "save under a compressed name": ("a.gz", ng.Model.save),
    "resmooth": ("a", lambda model, path: model.resmooth(output=path)),
    "extend": ("a", lambda model, path: model.extend(TEXT, path)),
    "prune": ("a", lambda model, path: model.prune(size=9, output=path)),
    "convert": ("a", lambda model, path: model.convert("trie", path)),
    "merge": ("a", lambda model, path: ng.merge([model], output=path)),
    "mix": ("a", lambda model, path: ng.mix([model], output=path)),
    **{
        f"{method.__name__}{suffix}": (f"a.txt{suffix}", method)
        for method in (ng.Model.to_arpa, ng.Model.to_counts)
        for suffix in ("", ".gz", ".bz2", ".xz", ".zst")
    },
    **{suffix: (f"a.{suffix}", chart) for suffix in ("png", "svg", "pdf")},
}


@pytest.mark.parametrize(("name", "write"), WRITERS.values(), ids=WRITERS)
def test_every_output(name, write, tmp_path):
    model, path = train(TEXT, 2, "witten-bell"), tmp_path / name
    for data in NOT_OURS.values():
        path.write_bytes(data)
        with pytest.raises(ng.OptionError, match="is not replaced"):
            write(model, path)
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [data]
    path.write_bytes(b"")
    for _ in "over an empty file", "over its own output":
        before = path.stat().st_ino
        write(model, path)
        assert path.stat().st_ino != before


@pytest.mark.parametrize(
    "verb", ["train", "convert", "convert --counts", "resmooth", "merge", "mix", "prune --size=9"]
)
def test_every_verb(verb, tmp_path):
    (corpus := tmp_path / "a.en").write_text("one two\n")
    (tmp_path / "b.en").write_text("three four\n")
    train(TEXT, 2, "witten-bell", output=tmp_path / "model")
    (link := tmp_path / "link").symlink_to(corpus)
    for output in corpus, link:
        with pytest.raises(Refusal, match=r"a\.en holds no .* not replaced"):
            call(*verb.split(), "-o", output, tmp_path / ("b.en" if verb == "train" else "model"))
    assert corpus.read_text() == "one two\n"


@pytest.mark.parametrize("start", [b"\n", b"# a comment\n#\n", b"\xef\xbb\xbf"])
def test_a_model_replaces_another_tools_arpa(start, tmp_path):
    (tmp_path / "lm").write_bytes((start + ARPA).replace(b"\n", b"\r\n"))
    assert train(TEXT, output=tmp_path / "lm").path


def test_models_and_counts_do_not_replace_each_other(corpus, tmp_path):
    """`train --counts -o *.counts` must not cost the first of them."""
    model = train(corpus, 4, output=tmp_path / "model")
    for _ in range(2):
        model.to_counts(tmp_path / "counts")
    for write, name in (model.save, "counts"), (train(TEXT).to_counts, "model"):
        with pytest.raises(ng.OptionError, match="is not replaced"):
            write(tmp_path / name)


def test_a_file_that_appears_during_the_job(tmp_path):
    def source():
        (tmp_path / "out").write_text("notes\n")
        yield "a b"

    with pytest.raises(ng.OptionError, match="is not replaced"):
        train(source(), output=tmp_path / "out")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["notes\n"]
