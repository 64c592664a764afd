import csv
import math
import random
import shutil
import string
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ngram_fast as ng


@pytest.fixture
def restaurant(data):
    """A corpus with the textbook's bigram counts, context counts and vocabulary size."""
    with open(data / "textbook/berkeley-restaurant.tsv") as file:
        rows = {row.pop("context"): row for row in csv.DictReader(file, delimiter="\t")}
    totals = {word: int(row.pop("count")) for word, row in rows.items()}
    pairs = {word: [w for w, n in row.items() for _ in range(int(n))] for word, row in rows.items()}
    # Each word has one exit for each occurrence. Sentences follow exits until one leaves the table.
    entries = {w: totals[w] - sum(exits.count(w) for exits in pairs.values()) for w in rows}
    exits = {w: [None] * (totals[w] - len(pairs[w])) + pairs[w] for w in rows}
    sentences = []
    for word, count in entries.items():
        for _ in range(count):
            sentences.append([word])
            while following := exits[sentences[-1][-1]].pop():
                sentences[-1].append(following)
    sentences += [[f"other{i}"] for i in range(1446 - len(rows) - 2)]
    return sentences, rows, totals


def test_berkeley_restaurant(restaurant, storage):
    sentences, rows, totals = restaurant
    mle, add_one = (ng.train(sentences, 2, name, storage) for name in ("mle", "add-one"))
    for context, row in rows.items():
        for word, count in row.items():
            assert mle.count([context, word]) == int(count)
            expected = (int(count) + 1) / (totals[context] + 1446)
            assert 10 ** add_one.logprob(word, [context]) == pytest.approx(expected, rel=1e-12)
    pairs = ("i", "want"), ("want", "to"), ("to", "eat"), ("to", "food")
    assert [round(10 ** mle.logprob(w, [h]), 2) for h, w in pairs] == [0.33, 0.66, 0.28, 0]
    assert add_one.logprob("want", ["i"]) == pytest.approx(math.log10(828 / 3979))


@pytest.mark.filterwarnings("ignore::ngram_fast.DiscountWarning")
@pytest.mark.parametrize("smoothing", ["add-one", "kneser-ney"])
def test_uniform_letters(smoothing):
    rng = random.Random(0)
    seen, unseen = ("".join(rng.choices(string.ascii_lowercase, k=300_000)) for _ in range(2))
    model = ng.train([seen], 2, smoothing, unit="char")
    assert model.perplexity([unseen]) == pytest.approx(26, abs=0.1)


@pytest.mark.parametrize(("order", "perplexity"), [(2, 185.70), (3, 148.28), (5, 141.19)])
def test_penn_treebank(penn, order, perplexity):
    model = ng.train(penn["train"], order, "kneser-ney", "index")
    assert model.perplexity(penn["test"]) == pytest.approx(perplexity, abs=0.005)


@pytest.fixture(scope="module")
def renamed(penn):
    """The text in a form in which lmplz keeps to the formula.

    It refuses a literal <unk> and counts blank lines. It also puts the raw count of the last new
    word into its discount statistics; with the first line last, that changes nothing.
    """
    parts = {
        part: [line.replace("<unk>", "UNK") for line in lines if line.strip()]
        for part, lines in penn.items()
    }
    parts["train"].append(parts["train"].pop(0))
    return parts


def test_recorded_kenlm_scores(renamed, storage):
    expected = np.loadtxt(Path(__file__).parents[1] / "data/kenlm-penn-5gram.txt")
    model = ng.train(renamed["train"], 5, "kneser-ney", storage)
    assert np.abs(model.score_batch(renamed["test"][: len(expected)]) - expected).max() < 1e-4


@pytest.mark.skipif(not shutil.which("lmplz"), reason="lmplz is not on PATH")
def test_live_kenlm_scores(renamed, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    subprocess.run(
        ["lmplz", "-o", "5", "-S", "200M", "--arpa", tmp_path / "penn.arpa"],
        input="\n".join([*renamed["train"], ""]).encode(),
        capture_output=True,
        check=True,
    )
    theirs = kenlm.Model(str(tmp_path / "penn.arpa"))
    ours = ng.train(renamed["train"], 5, "kneser-ney")
    for sentence in [*renamed["test"], "the never-seen word"]:
        scores = list(theirs.full_scores(sentence))
        assert ours.score(sentence) == pytest.approx(sum(s[0] for s in scores), abs=1e-4)
        assert [s[1:] for s in ours.token_scores(sentence)] == [s[1:] for s in scores]
