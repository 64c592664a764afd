"""Count files and class files as spreadsheets and other tools write them."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from _ngram_core.text import files
from tests.corpora import train
from tests.interfaces import both, call

WORDS = [("the", 90), ("cat", 50), ("1984", 30), ("total", 20), ("sat", 7)]
PAIRS = [("the cat", 40), ("cat sat", 5), ("the total", 4), ("1984 the", 2)]
TABLES = {"words": WORDS, "pairs": PAIRS, "both": WORDS + PAIRS}


def lines(rows, layout="{ngram}\t{count}"):
    return "".join(
        layout.format(ngram=ngram, count=count, row=row) + "\n"
        for row, (ngram, count) in enumerate(rows)
    )


def total(rows):
    return sum(count for _, count in rows)


@pytest.fixture(params=[1 << 19, 16], ids=["one block", "many blocks"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", request.param)


# Each makes a file from some rows, and says which line is at fault.
FAULTS = {
    "index": lambda rows: (lines(rows, "{row}\t{ngram}\t{count}"), 1),
    "rank": lambda rows: (lines(rows, "1{row}.\t{ngram}\t{count}"), 1),
    "pandas": lambda rows: ("\t0\t1\n" + lines(rows, "{row}\t{ngram}\t{count}"), r"\d"),
    "documents": lambda rows: (lines(rows, "{ngram}\t{count}\t3"), 1),
    "share": lambda rows: (lines(rows, "{ngram}\t0.{row}%\t{count}"), 1),
    "index and total": lambda rows: (lines(rows, "{row}\t{ngram}\t{count}") + "Total\t9\n", 1),
    "quotes": lambda rows: (lines(rows, '"{ngram}"\t{count}'), 1),
    "tuples": lambda rows: (lines([(tuple(ngram.split()), n) for ngram, n in rows]), 1),
    "commas": lambda rows: (lines(rows, "{ngram}, {count}"), 1),
    "heading": lambda rows: ("ngram\tcount\n" + lines(rows), 1),
    "title": lambda rows: ("\nCounts of the year 2024\n\n" + lines(rows), 2),
    "total": lambda rows: (lines(rows) + f"Total\t{total(rows)}\n\n", len(rows) + 1),
    "total first": lambda rows: (f"TOTAL:\t{total(rows)}\n" + lines(rows), 1),
    "corpus size": lambda rows: (lines(rows) + "Grand Total\t100000\n", len(rows) + 1),
    "total in lower case": lambda rows: (
        lines(rows[:3]) + f"total\t{total(rows[:3])}\n",
        4,
    ),
    "total in Japanese": lambda rows: (
        lines(rows, "{ngram}\t{count}0") + f"合計\t{total(rows)}0\n",
        len(rows) + 1,
    ),
    "joined with totals": lambda rows: (2 * (lines(rows) + f"Total\t{total(rows)}\n"), r"\d+"),
}


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("separator", ["\t", " "], ids=["tabs", "spaces"])
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("fault", FAULTS)
def test_what_is_no_ngram_never_becomes_one(fault, table, separator):
    text, line = FAULTS[fault](TABLES[table])
    if line == 1 and table == "both" and separator == "\t":
        # The first pair shows a further column at once.
        line = "[16]"
    for order in 1, 3:
        with pytest.raises(ng.InputError, match=f"line {line}: "):
            train(io.StringIO(text.replace("\t", separator)), order, counts=True)


@both
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\t1\n" + lines(WORDS), "line 1: .*title"),
        ("Table 1\n" + lines(WORDS), "line 1: .*title"),
        ("Table 1\n" + lines(WORDS, "{ngram} {count}"), "line 1: .*title"),
        ("Tabelle 2\n" + "".join(f"w{n} {99 - n}\n" for n in range(12)), "line 1: .*title"),
        (lines(WORDS, "{row} {ngram}\t{count}"), "line 1: .*index column"),
        ("1. the\t9\n2. cat\t5\n3. sat\t2\n", "line 1: .*index column"),
        (lines(WORDS, "{ngram} {count}\t3"), "line 1: .*another number"),
        (lines(WORDS) + "a\t9.000\n", "line 6: .*thousands"),
        (lines(WORDS, "{ngram} {count}.000"), "line 1: .*thousands"),
        (lines(WORDS) + "a\t1 250\n" + lines(PAIRS), "line 6: the tabs"),
        (lines(WORDS) + "Page 1\n", "line 6: .*title"),
        (lines(WORDS) + lines(PAIRS, "{ngram}\tNP\t{count}"), "line 6: the tabs"),
        (lines(WORDS) + "Total\t197\n" + lines(PAIRS), "line 6: .*total"),
    ],
)
def test_other_strays(via, text, message):
    with pytest.raises(ng.InputError, match=message):
        via.train(text.encode(), order=2, counts=True)


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize("rows", [WORDS + PAIRS, PAIRS + WORDS, PAIRS, [("7 8", 3), ("8 9", 2)]])
@pytest.mark.parametrize(("between", "before"), [(" ", "\t"), (" ", " "), ("\t", "\t")])
def test_numbers_and_total_may_be_words(rows, between, before):
    text = "".join(f"{ngram.replace(' ', between)}{before}{count}\n" for ngram, count in rows)
    model = train(io.StringIO(text), 2, counts=True)
    assert [(ngram, model.count(ngram)) for ngram, _ in rows] == rows


@pytest.mark.usefixtures("blocks")
@pytest.mark.parametrize(
    "text",
    [
        "a 9.000\nb 1234.000\n",
        "a 9.0\nb 5.000000\n",
        "The 1\na 9\nb 5\nc 2\n",
        "Table 1\na 9\nTable a 1\nb 2\n",
    ],
)
def test_counts_that_only_resemble_a_fault(text):
    assert train(io.StringIO(text), 1, counts=True).count("a") == 9


def test_a_shard_in_which_every_ngram_starts_with_a_number():
    rows = [(f"{year} was", 3) for year in range(1980, 1990)]
    assert train(io.StringIO(lines(rows)), 2, counts=True).count("1984 was") == 3


@given(st.lists(st.lists(st.sampled_from(["0", "1", "2.5", "a", "b:", '"c"']), min_size=1)))
def test_our_own_count_files_are_never_refused(tmp_path, sentences):
    model = train([["a"], *sentences], 3)
    model.to_counts(tmp_path / "counts")
    assert train(tmp_path / "counts", 3, counts=True).fingerprint == model.fingerprint


@both
@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("the cat\t7000\n", "'the' has a count of 90, .*2-grams .* 7,000, .*different scales"),
        ("the cat\t50\nthe 1984\t30\nthe total\t20\n", "'the' has a count of 90"),
        ("the cat\t40\nthe cat sat\t41\n", "'the cat' has a count of 40, .*3-grams"),
    ],
)
def test_orders_on_different_scales(via, more, message):
    with pytest.raises(ng.InputError, match=message):
        via.train((lines(WORDS) + more).encode(), order=2 + ("sat" in more), counts=True)


def test_bigrams_from_a_smaller_corpus_back_off():
    text = lines(WORDS, "{ngram}\t{count}000") + lines(PAIRS)
    model = train(io.StringIO(text), 2, "witten-bell", counts=True)
    assert model.logprob("sat", "the") == pytest.approx(model.logprob("sat"), abs=0.01)


TEXT = ["a fox ran 1", "a hen sat 0", "a hen ran", "a fox sat"]
MEMBERS = {"a": 0, "fox": 1, "hen": 1, "ran": 2, "sat": 2, "0": 3, "1": 3}
# How a tool names a class, and how it writes a line.
CLASS_FILES = {
    "mkcls": (str, "{word}\t{name}"),
    "brown": ("{:02b}".format, "{name}\t{word}\t12"),
    "brown without counts": ("{:02b}".format, "{name}\t{word}"),
    "srilm": ("CLASS-{:05}".format, "{name} 0.5 {word}"),
    "srilm with small shares": ("CLASS-{:05}".format, "{name} 3.2e-05 {word}"),
    "srilm without shares": ("CLASS-{:05}".format, "{name} {word}"),
    "srilm by hand": (["article", "noun", "verb", "digit"].__getitem__, "{name} 1 {word}"),
    "classes first": (["ARTICLE", "NOUN", "VERB", "DIGIT"].__getitem__, "{name} {word}"),
}


@pytest.mark.parametrize(("naming", "layout"), CLASS_FILES.values(), ids=CLASS_FILES)
def test_class_files(naming, layout, tmp_path):
    classes = {word: naming(number) for word, number in MEMBERS.items()}
    text = "".join(layout.format(word=word, name=name) + "\n" for word, name in classes.items())
    (path := tmp_path / "classes").write_text(text)
    assert ng.train_classes(TEXT, 2, path).classes() == classes
    call("train", stdin="\n".join(TEXT).encode(), classes=path, output=tmp_path / "model")
    assert ng.load(tmp_path / "model").classes() == classes


def test_a_class_file_may_list_the_markers(tmp_path):
    (path := tmp_path / "classes").write_text("N 0.5 fox\nN hen\nB 1 <s>\nE 1 </s>\nN 0 <unk>\n")
    assert ng.train_classes(TEXT, 2, path).classes() == {"fox": "N", "hen": "N"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CITY 0.5 paris\nCITY 0.5 new york\n", "line 2: expected .*one word"),
        ("CITY paris\nCITY new york\n", "line 2: expected"),
        ("A 0.5 fox\nB 0.5 fox\n", "line 2: 'fox' is in two classes"),
        ("0\tfox\t5\n1\then\t5\n2\tran\t6\n", "line 3: expected"),
        ("fox\t0\t17\nhen\t1\t12\n", "line 1: .*two numbers"),
        ("word\tclass\nfox\tN\nhen\tN\n", "line 1: .*title"),
        ("Wort\tKlasse\nfox\t1\nhen\t1\nran\t2\n", "line 1: .*title"),
        ("fox\t1\nhen\t1\nTotal\t2\n", "line 3: .*total"),
        (";KategProblem:cats: 2   words: 3\n0:$,\n1:\n2:fox,hen,\n", r"line 1: .*\.cats"),
    ],
)
def test_bad_class_files(text, message, tmp_path):
    (path := tmp_path / "classes").write_text(text)
    with pytest.raises(ng.InputError, match=f"classes, {message}"):
        ng.train_classes(TEXT, 2, path)
