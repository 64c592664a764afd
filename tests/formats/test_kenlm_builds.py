"""Importing what `build_binary` makes, against KenLM's module on the same file."""

import random
import re
import warnings

import pytest
from xopen import xopen

import ngram_fast as ng
from _ngram_core.formats.kenlm import join, probing, trie
from _ngram_core.runtime import job, system_limits
from ngram_fast.compat import kenlm as layer
from tests.corpora import train, zipf_corpus
from tests.kenlm_binaries import ASKED, FOLDER, TEXT, TYPES, build, lower_orders, token_scores
from tests.specimens import put

kenlm = pytest.importorskip("kenlm")
SOURCE = (FOLDER / "source.arpa").read_bytes()
both_families = pytest.mark.parametrize("kind", ["probing", "trie"])


@pytest.fixture
def binary_of(tmp_path):
    def make(arpa, arguments, rest=""):
        path = put(tmp_path / "given.arpa", arpa) if isinstance(arpa, bytes) else arpa
        (tmp_path / "lm.bin").unlink(missing_ok=True)
        return build(path, arguments, tmp_path / "lm.bin", rest)

    return make


def assert_scores_as_kenlm(binary, lines):
    expected = token_scores(kenlm.Model(str(binary)), lines)
    # KenLM adds in float32, which shows at the -100 of a missing <unk>.
    assert token_scores(layer.Model(binary), lines) == pytest.approx(expected, 2e-7, abs=1e-5)


def recounted(arpa):
    for n, body in re.findall(rb"\\(\d)-grams:\n(.*?\n)\n", arpa, re.DOTALL):
        arpa = re.sub(rb"ngram %s=\d+" % n, b"ngram %s=%d" % (n, body.count(b"\n")), arpa)
    return arpa


def exported(path, folder, **options):
    ng.load(path, **options).to_arpa(folder / "exported.arpa")
    return (folder / "exported.arpa").read_bytes()


@pytest.mark.parametrize("order", [2, 3, 4, 5, 6])
def test_every_type_at_every_order(order, binary_of, corpus, held_out, tmp_path):
    train(corpus[:300], order, "kneser-ney", output=tmp_path / "lm.arpa")
    rest = lower_orders(corpus[:300], order, tmp_path)
    for arguments in TYPES.values():
        binary = binary_of(tmp_path / "lm.arpa", arguments, rest)
        assert_scores_as_kenlm(binary, corpus[:50] + held_out[:50])


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"-p {multiplier} probing" for multiplier in (1.0001, 1.1, 1.7, 9.3)),
        *(f"-a {bits} trie" for bits in (0, 1, 2, 3, 64)),
        *(f"-q {q} -b {b} trie" for q, b in ((1, 2), (8, 8), (3, 17), (19, 2))),
        "-w mmap probing",
        "-w after -a 7 -q 7 trie",
    ],
)
def test_every_setting(arguments, binary_of, corpus, held_out, tmp_path):
    train(corpus[:300], 4, "witten-bell", output=tmp_path / "lm.arpa")
    assert_scores_as_kenlm(binary_of(tmp_path / "lm.arpa", arguments), corpus[:50] + held_out[:50])


@both_families
@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing", "add-one"])
def test_pruned_models_and_those_that_do_not_sum_to_one(
    kind, smoothing, binary_of, corpus, tmp_path
):
    model = train(corpus, 4, smoothing, cutoffs=[0, 0, 1, 1])
    (model if smoothing == "add-one" else model.prune(size=2500)).to_arpa(tmp_path / "lm.arpa")
    binary = binary_of(tmp_path / "lm.arpa", kind)
    assert exported(binary, tmp_path) == exported(tmp_path / "lm.arpa", tmp_path)


@pytest.mark.parametrize("arguments", ["-p 3 probing", "trie", "-q 6 -a 9 trie"])
def test_suffixes_that_the_arpa_file_lacks(arguments, binary_of, corpus, tmp_path):
    train(corpus[:300], 5, "kneser-ney", output=tmp_path / "lm.arpa")
    lines = (tmp_path / "lm.arpa").read_bytes().splitlines(keepends=True)
    # Nothing follows </s>, so no context goes missing.
    rng, inner = random.Random(0), re.compile(rb"\S+\t\S+( \S+)* </s>\t")
    kept = [line for line in lines if not inner.match(line) or rng.random() < 0.3]
    assert len(kept) < len(lines) - 100
    assert_scores_as_kenlm(binary_of(recounted(b"".join(kept)), arguments), corpus[:300])


@pytest.mark.parametrize("arguments", ["probing", "-u -7 trie", "-a 5 -q 5 trie"])
@pytest.mark.parametrize("unknown", ["missing", "in upper case", "twice"])
def test_the_unknown_word(arguments, unknown, binary_of):
    (line,) = re.findall(rb".*\t<unk>.*\n", SOURCE)
    upper = line.replace(b"<unk>", b"<UNK>")
    lines = {"missing": b"", "in upper case": upper, "twice": line + upper}[unknown]
    assert_scores_as_kenlm(binary_of(recounted(SOURCE.replace(line, lines)), arguments), ASKED)


@pytest.mark.parametrize("arguments", ["probing", "trie", "-a 9 -q 4 trie"])
def test_empty_orders(arguments, binary_of, tmp_path):
    train(["w1", "w2"], 6, "witten-bell", output=tmp_path / "lm.arpa")
    assert_scores_as_kenlm(binary_of(tmp_path / "lm.arpa", arguments), ["w1", *ASKED])


@both_families
def test_no_sentence_markers(kind, binary_of):
    arpa = recounted(re.sub(rb".*</?s>.*\n", b"", SOURCE))
    with pytest.warns(ng.ArpaWarning, match="it has no </?s>"):
        assert_scores_as_kenlm(binary_of(arpa, f"-s {kind}"), ASKED[:-1])


@both_families
def test_the_recipe_that_adds_a_second_end_marker(kind, binary_of):
    (start,) = re.findall(rb".*\t<s>\t.*\n", SOURCE)
    arpa = recounted(SOURCE.replace(start, start + start.replace(b"<s>", b"</s>")))
    with pytest.warns(ng.ArpaWarning, match="</s> is there twice"):
        assert_scores_as_kenlm(binary_of(arpa, kind), ASKED)


@both_families
@pytest.mark.parametrize("order", [2, 3, 4])
def test_an_ngram_that_is_listed_twice(kind, order, binary_of):
    (first,) = re.findall(rb"\\%d-grams:\n(.*\n)" % order, SOURCE)
    arpa = recounted(SOURCE.replace(first, first * 2))
    with pytest.warns(ng.ArpaWarning, match=f"1 of its {order}-grams are there twice"):
        assert_scores_as_kenlm(binary_of(arpa, kind), ASKED)


@both_families
def test_words_in_another_encoding(kind, binary_of, tmp_path):
    expected = exported(FOLDER / "source.arpa", tmp_path)
    binary = binary_of(SOURCE.decode().encode("latin-1"), kind)
    with pytest.raises(ng.InputError, match=r"word na\\xefve: this is not utf-8.*encoding="):
        ng.load(binary)
    assert exported(binary, tmp_path, encoding="latin-1") == expected
    binary = binary_of(SOURCE.decode().encode("latin-1"), f"-v {kind}")
    words = " ".join(TEXT).split()
    assert exported(binary, tmp_path, encoding="latin-1", vocabulary=words) == expected


def test_a_broken_word_among_sound_ones(binary_of):
    binary = binary_of(SOURCE.replace(b"sixteen-sixteen!", b"cut\xc3"), "probing")
    with pytest.warns(ng.ArpaWarning, match="1 of its words are not utf-8"):
        assert {"cut\\xc3", "naïve"} <= set(ng.load(binary).vocabulary)


@both_families
def test_characters_and_integers(kind, binary_of, tmp_path):
    for text, unit in (TEXT, "char"), ([[5, 70, 5, 9], [70, 9]], "integer"):
        model = train(text, 4, "witten-bell", unit=unit, output=tmp_path / "lm.arpa")
        tokens = [token for line in text for token in line]
        binary = binary_of(tmp_path / "lm.arpa", f"-v {kind}")
        imported = ng.load(binary, unit=unit, vocabulary=tokens)
        assert imported.score_batch(text) == pytest.approx(model.score_batch(text), abs=1e-4)


@both_families
def test_many_tasks_threads_and_little_memory(kind, binary_of, monkeypatch, tmp_path):
    """Some words here have thousands of successors, so the join takes many rounds."""
    monkeypatch.setattr(join, "CONTEXTS_PER_TASK", 5000)
    monkeypatch.setattr(probing, "BUCKETS_PER_TASK", 5000)
    monkeypatch.setattr(system_limits, "LEAST_MEMORY", 0)
    monkeypatch.setattr(job, "ROWS_PER_TASK", 20_000)
    monkeypatch.setattr(trie, "RECORDS_PER_TASK", 5001)
    text = zipf_corpus(sentences=12_000, words=30_000, seed=3)
    train(text, 4, "kneser-ney", "index", output=tmp_path / "lm.arpa")
    binary = binary_of(tmp_path / "lm.arpa", kind if kind == "probing" else "-a 22 trie")
    expected = exported(tmp_path / "lm.arpa", tmp_path)
    for options in {"threads": 3}, {"memory": "8M", "threads": 1}:
        assert exported(binary, tmp_path, **options) == expected


def test_an_ngram_whose_key_a_likelier_one_shares(binary_of, tmp_path):
    """With these ids, the bigram that is there has the key of one that is tried before it."""
    there, absent = "6473 67071", "307 25373"
    lines = [" ".join(map(str, range(start, start + 4))) for start in range(3, 67_080, 4)]
    train([*lines, there, *["307"] * 5], 3, "witten-bell", output=tmp_path / "lm.arpa")
    # KenLM numbers the words as they are listed.
    head, unigrams, tail = re.split(
        rb"(?<=1-grams:\n)|(?=\n\\2-grams)", exported(tmp_path / "lm.arpa", tmp_path)
    )
    listed = unigrams.splitlines(keepends=True)
    listed[3:] = sorted(listed[3:], key=lambda line: int(line.split()[1]))
    binary = binary_of(b"".join([head, *listed, tail]), "probing")
    theirs = kenlm.Model(str(binary))
    assert [*theirs.full_scores(absent, False, False)][-1][1] == 2
    assert exported(binary, tmp_path) == exported(tmp_path / "lm.arpa", tmp_path)


def test_other_tools_models(data, binary_of):
    built = 0
    for path in sorted((data / "arpa").glob("*.[al][rm]*")):
        with xopen(path, "rb", threads=0) as file:
            arpa = file.read()
        ngrams = re.findall(rb"\n-?[\d.]+\t([^\t\r\n]+)", arpa)
        lines = random.Random(0).choices([b"never", *ngrams], k=300)
        lines = [(a + b" " + b).decode() for a, b in zip(lines, lines[::-1], strict=True)]
        for arguments in "-i -p 3 probing", "-i trie", "-i -a 9 -q 8 trie":
            if binary := binary_of(arpa, arguments):
                with warnings.catch_warnings(action="ignore", category=ng.ArpaWarning):
                    assert_scores_as_kenlm(binary, lines)
                built += 1
    assert built >= 27


def test_one_bit_for_a_back_off_is_refused(binary_of):
    with pytest.raises(ng.ModelFileError, match="built with -b 1"):
        ng.load(binary_of(SOURCE, "-q 8 -b 1 trie"))
