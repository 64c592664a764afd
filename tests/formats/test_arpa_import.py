import gzip
import json
import math
import re
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import ngram_fast as ng
from _ngram_core.text import files
from tests.agreement import assert_distribution_agrees, assert_scores_agree, assert_steps_agree
from tests.interfaces import Command, Library, both, call
from tests.reference import Arpa

CLEAN = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-1.5\t<unk>\t0
-99\t<s>\t-0.25
-0.75\t</s>\t0
-0.5\tcafé\t-0.125
-0.625\t42\t0.25

\\2-grams:
-0.375\t<s> café\t-0.0625
-0.25\tcafé 42\t0
-0.3125\t42 </s>\t0

\\3-grams:
-0.125\t<s> café 42

\\end\\
"""
SENTENCES = ["café 42", "42 café café", "never 42 42", ""]
SCORES = [-0.8125, -2.625, -3.0625, -1]


@pytest.fixture(params=[Library(), Command()], ids=["library", "command"])
def load(request, tmp_path):
    def load(text, **options):
        (tmp_path / "lm").write_bytes(text.encode() if isinstance(text, str) else text)
        return request.param.load(tmp_path / "lm", **options)

    return load


def reversed_sections(text):
    parts = [part.split("\n") for part in text.split("\n\n")]
    return "\n\n".join("\n".join([first, *rest[::-1]]) for first, *rest in parts)


SAVED = {
    "clean": CLEAN,
    "spaces": CLEAN.replace("\t", "  ").replace("\n", " \n "),
    "padded counts": CLEAN.replace("ngram ", "ngram  ").replace("=", "=     "),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no blank lines": CLEAN.replace("\n\n", "\n").strip(),
    "any order": reversed_sections(CLEAN.strip()),
    "comment": b"It has\n\\data\\\nngram 1=nr\n\\1-grams:\np w\n\\end\\\n"
    + b"caf\xe9\n"
    + CLEAN.encode(),
    "comment on iARPA": "iARPA was its first form\n" + CLEAN,
    "web page as a comment": "<html>\n" + CLEAN,
    "trailer": CLEAN + "\\2-grams:\nanything\n",
    "no zero back-offs": CLEAN.replace("\t0\n", "\n"),
    "top back-off": CLEAN.replace("<s> café 42", "<s> café 42\t-3"),
    "upper markers": CLEAN.replace("<unk>", "<UNK>").replace("s>", "S>"),
    "other numbers": CLEAN.replace("-99", "-inf")
    .replace("-0.125", "-1.25E-1")
    .replace("0.25", ".25"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("block_bytes", [1 << 20, 16])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_tools_write_them(load, form, block_bytes, monkeypatch):
    expected = load(CLEAN).fingerprint
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    model = load(SAVED[form])
    assert model.score_batch(SENTENCES).tolist() == SCORES
    assert (model.fingerprint, model.storage) == (expected, "index")


@pytest.mark.parametrize("form", SAVED)
def test_scoring_straight_from_the_file(form, tmp_path):
    text = SAVED[form]
    (tmp_path / "lm").write_bytes(text.encode() if isinstance(text, str) else text)
    found = call("score", tmp_path / "lm", stdin="".join(f"{s}\n" for s in SENTENCES).encode())
    assert list(map(float, found)) == SCORES
    assert ng.load(tmp_path / "lm").path is None


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 10), ("utf-16", 1)])
def test_other_encodings(load, encoding, line):
    with pytest.raises(ng.InputError, match=f"line {line}: .*encoding="):
        load(CLEAN.encode(encoding))
    assert load(CLEAN.encode(encoding), encoding=encoding).score("café 42") == SCORES[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\\end\\\n", ""), "cut short"),
        (CLEAN[:150], "cut short"),
        (CLEAN.replace("-0.25\tc", "nan\tc"), "line 15: NaN"),
        (CLEAN.replace("42\t0.25", "42\t-nan"), "line 11: NaN"),
        (CLEAN.replace("-0.3125", "-0,3125"), "line 16: .*decimal comma"),
        (CLEAN.replace("café 42\t0", "café 43\t0"), "line 15: '43' has no unigram"),
        (CLEAN.replace("42 </s>", "café 42"), "line 16: .*twice"),
        (CLEAN.replace("\t42\t", "\tcafé\t").replace("42", "café"), "line 1[01]: .*twice"),
        (CLEAN.replace("-0.3125", "0.3125"), "line 16: .*above 0"),
        (CLEAN.replace("<s> café 42", "<s> café"), "line 19: expected .* 3 words"),
        (CLEAN.replace("\\3-grams", "\\1-grams"), "line 18: .*must rise"),
        ("note\n" + CLEAN[:20], "line 2: .*followed by counts"),
        ("\ufeff", "is empty"),
        ("\ufeffiARPA\r\n\r\n" + CLEAN, "IRSTLM"),
        ("qARPA 3 256 256 256\n" + CLEAN, "qARPA"),
        (b"PK\x03\x04\x14\0", "zip archive"),
        (b"lm.arpa".ljust(257, b"\0") + b"ustar".ljust(255, b"\0") + CLEAN.encode(), "tar archive"),
        ("\n<!DOCTYPE html>\n<html>", "web page"),
        ("", "is empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        ("iARPA\n\n" + CLEAN, "IRSTLM"),
        (CLEAN.replace("-0.75\t</s>", "-2\t</s>\n-0.75\t</s>"), "line (9|10): .*twice"),
        ('\n# ngram_fast tokenizer: {"unit": "byte"\n' + CLEAN, "line 2: these settings"),
        (
            '# ngram_fast tokenizer: {"unit": "word", "normalize": [], "integers": false, "x": 1}\n'
            + CLEAN,
            "line 1: .*later release",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_faults_are_named(load, text, message, tmp_path):
    ng.train(["old"], output=tmp_path / "out.ngf")
    with pytest.raises(ng.ModelFileError, match=f"lm.*{message}"):
        load(text, output=tmp_path / "out.ngf")
    assert "old" in ng.load(tmp_path / "out.ngf").vocabulary


@pytest.mark.parametrize(
    ("text", "message", "score"),
    [
        (CLEAN.replace("2=3", "2=99999999999999"), "counts 99999999999999 2-grams", -0.8125),
        (CLEAN.replace("42 </s>\t0", "42 </s>\t0\n-0.3125\t42 </s>"), "but it has 4", -0.8125),
        (CLEAN.replace("-0.3125", "1e-7"), "just above 0", -0.5),
        (CLEAN.replace("<s>", "x"), "no <s>", -1.0625),
        (CLEAN.replace("</s>", "x"), "no </s>", -1.75),
    ],
    ids=["header", "repeat", "noise", "bos", "eos"],
)
def test_faults_that_only_warn(load, text, message, score):
    with pytest.warns(ng.ArpaWarning, match=message):
        assert load(text).score("café 42") == score


@pytest.mark.parametrize("form", ["clean", "any order", "upper markers", "no zero back-offs"])
@pytest.mark.parametrize("logprob", ["0", "-99"])
def test_an_end_marker_that_was_copied_from_the_start_marker(load, form, logprob):
    expected = load(CLEAN.replace("-99\t<s>", f"{logprob}\t<s>"))
    start = re.search(r"-99\t<s>.*\n", SAVED[form], re.IGNORECASE)[0]
    changed = start.replace("-99", logprob)
    text = SAVED[form].replace(start, changed + changed.replace("<", "</")).replace("1=5", "1=6")
    with pytest.warns(ng.ArpaWarning, match=r"</s> is listed twice; line \d+ is a copy"):
        assert load(text).fingerprint == expected.fingerprint


def test_a_copied_end_marker_in_files_from_other_tools(data, tmp_path):
    tried = 0
    for name, case in json.loads((data / "arpa/expected.json").read_text("utf-8")).items():
        if "refuse" in case:
            continue
        with xopen(data / "arpa" / name, "rb", threads=0) as file:
            text = file.read()
        if not (start := re.search(rb"(?m)^\S+[ \t]+<s>([ \t]+[-.\d]+)?\s*\n", text)):
            continue
        copied = text[: start.end()] + start[0].replace(b"<s>", b"</s>") + text[start.end() :]
        (tmp_path / "lm").write_bytes(copied)
        with pytest.warns(ng.ArpaWarning):
            model = ng.load(tmp_path / "lm")
        found = {sentence: model.score(sentence) for sentence in case["log10"]}
        assert found == pytest.approx(case["log10"], abs=1e-4), name
        tried += 1
    assert tried > 15


def test_no_unknown_word(load):
    text = CLEAN.replace("-1.5\t<unk>\t0\n", "").replace("1=5", "1=4")
    assert load(text).logprob("never") == -100
    assert load(text, unknown_logprob=-7).logprob("never") == -7


def test_minus_infinity_is_no_nan(load):
    model = load(CLEAN.replace("-0.125\n", "-inf\n"))
    assert model.score("42 café café") == -math.inf
    assert model.perplexity(["42 café café"]) == math.inf


def test_an_empty_order_makes_the_back_offs_below_count(load):
    text = CLEAN.replace("3=1", "3=0").replace("-0.125\t<s> café 42\n", "")
    for variant in text, text.replace("\\3-grams:", ""):
        assert load(variant).logprob("42", "<s> café") == -0.3125


@pytest.mark.parametrize("order", [1, 7, 12])
def test_low_and_high_orders(load, order):
    orders = range(1, order + 1)
    counts = "".join(f"ngram {n}={3 if n == 1 else 1}\n" for n in orders)
    sections = [f"\\{n}-grams:\n{-1 / 2**n}\t{' '.join('a' * n)}\n" for n in orders]
    sections[0] += "-99\t<s>\n-1\t</s>\n"
    model = load(f"\\data\\\n{counts}{''.join(sections)}\\end\\\n")
    assert model.order == order
    assert model.score("a " * order) == -1 - sum(1 / 2**n for n in orders)


def test_a_pruned_context_or_suffix(load):
    no_context = load(CLEAN.replace("-0.375\t<s> café\t-0.0625\n", "").replace("2=3", "2=2"))
    assert no_context.logprob("42", "<s> café") == -0.125
    assert no_context.logprob("café", "<s>") == -0.25 - 0.5
    assert no_context.logprob("</s>", "<s> café") == -0.125 - 0.75
    no_suffix = load(CLEAN.replace("-0.25\tcafé 42\t0\n", "").replace("2=3", "2=2"))
    assert no_suffix.logprob("42", "<s> café") == -0.125
    assert no_suffix.logprob("42", "café") == -0.125 - 0.625


def test_an_import_has_no_counts(load):
    model = load(CLEAN, storage="both")
    for ask in lambda: model.count("42"), model.resmooth, lambda: model.extend(["a"]):
        with pytest.raises(ng.UnsupportedError, match="no counts"):
            ask()


logs = st.integers(-40, -16).map(lambda n: n / 8)
values = st.tuples(logs, st.just(0) | logs.map(lambda x: x + 2.25))
ngrams = st.lists(st.sampled_from([*"aaabbc", "<s>", "</s>", "<unk>"]), min_size=2, max_size=8)


@given(
    unigrams=st.fixed_dictionaries({(w,): values for w in [*"abc", "<s>", "</s>", "<unk>"]}),
    longer=st.dictionaries(ngrams.map(tuple), values, max_size=25),
    asked=st.lists(st.sampled_from([*"abc", "never", "</s>"]), max_size=9),
)
def test_any_ngrams_follow_the_recursion(storage, tmp_path, unigrams, longer, asked):
    """Contexts and suffixes are missing at random, as after pruning."""
    reference = Arpa(unigrams | longer)
    orders = [[g for g in reference.entries if len(g) == n] for n in range(1, reference.order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(found)}" for n, found in enumerate(orders, 1))]
    for n, found in enumerate(orders, 1):
        lines.append(f"\\{n}-grams:")
        lines += ["{1}\t{0}\t{2}".format(" ".join(g), *reference.entries[g]) for g in found]
    (tmp_path / "lm").write_text("\n".join([*lines, "\\end\\"]))
    model = ng.load(tmp_path / "lm", storage=storage)
    sentences = [asked, *map(list, longer)]
    assert_scores_agree(model, reference, sentences, 1e-9)
    for words in sentences[:4]:
        assert_steps_agree(model, reference, words, 1e-9)
        assert_distribution_agrees(model, reference, words[:-1], 1e-9, total=None)
    model.to_arpa(tmp_path / "again")
    assert ng.load(tmp_path / "again").score_batch(sentences) == pytest.approx(
        model.score_batch(sentences)
    )


@both
def test_files_from_other_tools(via, data, storage):
    cases = json.loads((data / "arpa/expected.json").read_text("utf-8"))
    assert len(cases) >= 27
    for name, case in cases.items():
        if "refuse" in case:
            with pytest.raises(ng.ModelFileError, match=case["refuse"].split()[0]):
                via.load(data / "arpa" / name)
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ng.ArpaWarning)
            model = via.load(data / "arpa" / name, storage=storage)
        found = {sentence: model.score(sentence) for sentence in case["log10"]}
        assert found == pytest.approx(case["log10"], abs=1e-4), name
        assert len(model.sample(3, seed=0)) == 3
